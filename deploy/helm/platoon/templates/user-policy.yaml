{{- /*
CEL for a string with the word "=NAME" for each user label in an object, and "!" for each template
for platoon that has none. Kubernetes 1.30 cannot flatten lists, but it can join strings.
Takes `shapes`, the name of a `shape`, and the `depth`, which numbers the object's variable.
*/}}
{{- define "platoon.userWords" }}
  {{- $here := printf "x%d" .depth }}
  {{- $next := printf "x%d" (add1 .depth) }}
  {{- $terms := list }}
  {{- range $path, $value := required (print "no shape " .shape) (index .shapes .shape) }}
    {{- $term := "" }}
    {{- if eq $path "is" }}
      {{- $term = include "platoon.userWords" (dict "shapes" $.shapes "shape" $value "depth" $.depth) }}
    {{- else if eq $path "user" }}
      {{- $term = printf "%s.optMap(name, ' =' + string(name)).orValue('')" $value }}
    {{- else if eq $path "lacks" }}
      {{- $term = printf "(%s ? ' !' : '')" $value }}
    {{- else }}
      {{- $below := include "platoon.userWords" (dict "shapes" $.shapes "shape" $value "depth" (add1 $.depth)) }}
      {{- $field := print "$.?" (trimAll "[]{}" $path | replace "." ".?") }}
      {{- if hasSuffix "[]" $path }}
        {{- $term = printf "%s.orValue([]).map(%s, %s).join('')" $field $next $below }}
      {{- else if hasSuffix "{}" $path }}
        {{- $term = printf "%s.optMap(m, m.map(k, m[k]).map(%s, %s).join('')).orValue('')" $field $next $below }}
      {{- else }}
        {{- $term = printf "%s.optMap(%s, %s).orValue('')" $field $next $below }}
      {{- end }}
    {{- end }}
    {{- $terms = append $terms (replace "$" $here $term) }}
  {{- end }}
  {{- join " + " $terms }}
{{- end }}

{{- if (.Values.userPolicy).enabled }}
{{- $policy := .Values.userPolicy }}
{{- $name := printf "%s-user" (include "platoon.name" .) }}
{{- $table := .Files.Get "files/user-label.yaml" | fromYaml }}
{{- $key := "'platoon.sched/user'" }}
{{- $schedulers := .Values.schedulerNames }}
{{- if has "default-scheduler" $schedulers }}{{ $schedulers = append $schedulers "" }}{{ end }}
{{- $users := append $policy.trustedUsers "system:kube-controller-manager" }}
{{- $groups := append $policy.trustedGroups "system:serviceaccounts:kube-system" }}
{{- $trusted := printf "(request.userInfo.username in %s || request.userInfo.?groups.orValue([]).exists(group, group in %s))" (toJson $users) (toJson $groups) }}
{{- $byShape := dict }}
{{- $shared := list }}
{{- $known := list }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {{ toJson $policy.namespaceSelector }}
    resourceRules:
      {{- range $part := list "resources" "shared" }}
      {{- range $group, $resources := index $table $part }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources:
          {{- range $resource, $shape := $resources }}
          {{- $id := printf "%s.%s" $resource $group }}
          {{- $_ := set $byShape $shape (append (get $byShape $shape | default list) $id) }}
          {{- if eq $part "shared" }}{{ $shared = append $shared $id }}{{ else }}{{ $known = append $known $id }}{{ end }}
          - {{ $resource }}
          {{- /* Only for built-in kinds does a write to the status keep its labels. */}}
          {{- if and (eq $part "resources") (has $group (list "" "apps" "batch" "scheduling.k8s.io")) }}
          - {{ $resource }}/status
          {{- end }}
          {{- end }}
      {{- end }}
      {{- end }}
  {{- range $policy.alwaysRequiredOn }}
  {{- if not (has . $known) }}
  {{- fail (printf "userPolicy.alwaysRequiredOn: %s is none of %s" . (join ", " $known)) }}
  {{- end }}
  {{- end }}
  matchConditions:
    # Only a TrainJob's JobSet shows which scheduler its runtime names.
    - name: is-not-trusted
      expression: >-
        !{{ $trusted }} ||
        request.resource.resource == 'jobsets' &&
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'TrainJob')
    # Spares the kubelets' and the scheduler's writes the rest.
    - name: may-change-the-label
      expression: >-
        request.?subResource.orValue('') == '' ||
        object.metadata.?labels[?{{ $key }}].orValue('?') !=
        (oldObject == null ? '?' : oldObject.metadata.?labels[?{{ $key }}].orValue('?'))
  variables:
    - name: resource
      expression: >-
        request.resource.resource + (request.?subResource.orValue('') == 'binding' ? '/binding' : '') +
        '.' + request.resource.group
    - name: trusted
      expression: >-
        {{ $trusted }}
    - name: shared
      expression: >-
        variables.resource in {{ toJson $shared }}
    - name: schedulers
      expression: >-
        {{ toJson $schedulers }} +
        (variables.resource in {{ toJson $policy.alwaysRequiredOn }} ? ['', 'default-scheduler'] : [])
    # Of the new object, then of the old one.
    - name: words
      expression: >-
        [dyn(object), dyn(oldObject)].map(x0, (x0 == null ? '' :
        {{- range $shape, $ids := $byShape }}
        variables.resource in {{ toJson $ids }} ?
        {{ include "platoon.userWords" (dict "shapes" $table.shapes "shape" $shape "depth" 0) | replace "KEY" $key | replace "OURS" "variables.schedulers" }} :
        {{- end }}
        '').split(' '))
    - {name: after, expression: "variables.words[0].filter(word, word.startsWith('='))"}
    - {name: before, expression: "variables.words[1].filter(word, word.startsWith('='))"}
    - name: kept
      expression: >-
        variables.after.all(word, word in variables.before) &&
        variables.before.all(word, word in variables.after)
    - name: name
      expression: >-
        request.userInfo.username.startsWith({{ toJson $policy.stripPrefix }}) ?
        request.userInfo.username.substring(size({{ toJson $policy.stripPrefix }})) :
        request.userInfo.username
    # No two names get one value: a name that looks escaped is escaped too.
    - name: me
      expression: >-
        dyn({{ toJson $policy.names }})[?request.userInfo.username].orValue(
        request.userInfo.username.matches('^system:serviceaccount:[^:_]+:[^:_]+$') ?
        request.userInfo.username.replace('system:serviceaccount:', '', 1).replace(':', '_sa_') :
        !variables.name.matches('[@:/+|#]|_(sa|at|c|s|p|b|h)_') ? variables.name :
        variables.name.replace('_', '__').replace('@', '_at_').replace(':', '_c_').replace('/', '_s_')
        .replace('+', '_p_').replace('|', '_b_').replace('#', '_h_'))
    - name: hasLabel
      expression: string(variables.me).matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
    - name: advice
      expression: >-
        (variables.hasLabel ? 'write platoon.sched/user: "' + string(variables.me) + '"' :
        'no label value fits your name, so ask an administrator to add it to userPolicy.names in platoon\'s chart') +
        (request.userInfo.username.startsWith('system:serviceaccount:') ?
        '. If ' + request.userInfo.username + ' is an operator, add it to userPolicy.trustedUsers' : '')
  validations:
    - expression: "!variables.shared || variables.after.all(word, word in variables.before)"
      message: this object would put platoon.sched/user on other people's pods; leave the label off
      reason: Forbidden
    - expression: >-
        variables.shared || variables.kept || variables.trusted || size(variables.before) == 0 ||
        size(variables.after) > 0 && variables.before.all(word, word == '=' + string(variables.me))
      messageExpression: >-
        'the label cannot be changed or removed; keep platoon.sched/user: "' +
        variables.before[0].substring(1) + '"'
      reason: Forbidden
    - expression: >-
        variables.shared || variables.kept || variables.trusted ||
        variables.hasLabel && variables.after.all(word, word == '=' + string(variables.me))
      messageExpression: "'the label must name its creator; ' + variables.advice"
      reason: Forbidden
    # A job that is older than the policy may still be scaled and suspended.
    - expression: >-
        variables.shared ||
        size(variables.words[0].filter(word, word == '!')) <=
        size(variables.words[1].filter(word, word == '!'))
      messageExpression: >-
        'every pod and pod template for platoon needs the label of its user; ' + (variables.trusted ?
        'set platoon.sched/user on the pods in the TrainJob\'s runtimePatches or podTemplateOverrides' :
        size(variables.before) > 0 ? 'write platoon.sched/user: "' + variables.before[0].substring(1) + '"' :
        variables.advice)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
