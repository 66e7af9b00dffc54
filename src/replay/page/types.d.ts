// The data of a report. Times are seconds from the start. For `simulate` they count decisions.

interface Report {
  kind: "replay" | "simulate";
  end: number;
  /** A name, a rack and a number of GPUs. */
  nodes: [string, string, number][];
  /** A name and a number of GPUs. */
  jobs: [string, number][];
  runs: Run[];
  /** Of a replay: the time of the last submission. */
  measuredEnd: number;
  /** What `capacity -o json` prints, in that command's report. */
  search?: Search;

  // Of a simulation.
  columns?: Run[];
  preemptions?: string[][];
  moves?: string[][];
}

/** The figures of `-o json`, and the map's data. Each command has only some of the figures. */
interface Run {
  config: string;
  /** Time, node, GPUs, ... in one flat list. */
  capacity: number[];
  /** From, to, job, node, GPUs, use, ... in one flat list. */
  stays: number[];
  /** For each stay, the GPUs that it is known to have. */
  indexes?: number[][];
  /** A job and its message. */
  pending: [number, string][];

  timeline: {allocated: number[]; total: number[]; waiting: number[]};
  ending: string;
  utilization: number;
  usefulUtilization: number;
  fragmentation: number;
  gpusAllocated: number;
  freeNodes: number;
  waits: {all: Waits; above8Gpus: Waits; bySize: (Waits & {gpus: string})[]};
  queues: {name: string; gpuHours: number; shareGpuHours: number; owedGpuHours: number; waits: Waits}[];
  gpuHoursLost: {halfStartedGangs: number; preemption: number; faults: number; moves: number};
  moves: number;
  largeJobHoursBesideFreeGpus: number;
  interruptions: number;
  goodput: number;
  locality: {inFewestRacks: number};
  leftWaiting: number;
}

interface Waits {
  jobs: number;
  neverStarted: number;
  median: number;
  p95: number;
  max: number;
}

interface Search {
  p95Target: number;
  tried: Trial[];
  answer: {nodes: number; guarantees: string; pluginConfig?: string} | null;
  findings: string[];
}

interface Trial {
  guarantees: string;
  nodes: number;
  gpus: number;
  p95: number | null;
  neverStarted: number;
  meets: boolean;
  result: string;
  queues: {name: string}[];
}

// What the page makes of it.

type Child = Node | string;
type Attributes = Record<string, string | number>;
type Format = (value: number | null | undefined) => string;
/** A name, its value in a column, its format, and which value is best. */
type Measure = [string, (run: Run) => number, Format, ((...values: number[]) => number)?];

interface MapNode {
  id: number;
  name: string;
  rack: string;
  gpus: number;
}

interface Stay {
  from: number;
  to: number;
  job: number;
  node: number;
  gpus: number;
  use: number;
  cells: number[];
}

interface Box {
  node: MapNode;
  x: number;
  y: number;
  cellWidth: number;
}

interface Layout {
  size: number;
  height: number;
  /** By the node's id. */
  boxes: Box[];
  labels: {text: string; x: number; y: number; width: number}[];
}
