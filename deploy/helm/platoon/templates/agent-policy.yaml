{{- if and .Values.agent.enabled .Values.agent.admissionPolicy }}
{{- $name := include "platoon.agentName" . }}
# RBAC can only let the agents patch every field of every node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: is-agent
      expression: >-
        request.userInfo.username ==
        'system:serviceaccount:{{ include "platoon.agentNamespace" . }}:{{ $name }}'
  variables:
    - name: nodes
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - {name: before, expression: "oldObject.metadata.?annotations.orValue({})"}
    - {name: after, expression: "object.metadata.?annotations.orValue({})"}
  validations:
    - expression: object.metadata.name in variables.nodes
      message: an agent may change only the node that its pod runs on
      reason: Forbidden
    - expression: >-
        object.?spec == oldObject.?spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?generateName == oldObject.metadata.?generateName
      message: an agent may change only annotations
      reason: Forbidden
    - expression: >-
        [variables.before, variables.after].all(side, side.all(key,
          key.startsWith('platoon.sched/gpu') || variables.before[?key] == variables.after[?key]))
      message: an agent may change only the annotations platoon.sched/gpu*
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
