// The part of Preact that the page uses. Its own types are for JSX.

export interface VNode {
  nodeName: unknown;
}
export type Child = VNode | string | number | boolean | null | undefined | Child[];

export function h(tag: string, attributes?: object | null, ...children: Child[]): VNode;
export function h<Props>(component: new (props: Props) => Component<Props>, props: Props): VNode;
export function render(tree: VNode, parent: Element, last?: Element): Element;

export class Component<Props> {
  constructor(props: Props);
  props: Props;
  base: HTMLElement;
  forceUpdate(): void;
}
