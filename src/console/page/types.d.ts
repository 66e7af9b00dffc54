// What the console's server sends. Times are seconds since 1970.

interface Status {
  kind: "cluster" | "snapshot" | "recording";
  title: string;
  namespace: string;
  isOneNamespace: boolean;
  version: string;
  problem: string;
  from: number | null;
  until: number | null;
  mostManifestBytes: number;
}

interface Job {
  name: string;
  queue: string;
  user: string;
  state: "Waiting" | "Starts" | "Running";
  gpus: number;
  pods: number;
  nodes: string[];
  created: number | null;
  started: number | null;
  /** From 1, or 0 if it is not in the line. */
  place: number;
  reason: string;
  message: string;
}

type Trouble = "sick" | "avoided" | "maintenance" | "closing" | "cordoned";

interface ClusterNode {
  name: string;
  block: string;
  rack: string;
  model: string;
  gpus: number;
  state: Trouble | "";
  why: string;
  closesAt: number | null;
  /** For each pod: its job's index, its number of GPUs, and which those are if that is known. */
  seats: [number, number, number[]][];
}

interface Hold {
  kind: string;
  job: string;
  /** A node's index, and a number of GPUs. */
  seats: [number, number][];
}

interface Cluster {
  now: number;
  warnings: string[];
  jobs: Job[];
  nodes: ClusterNode[];
  holds: Hold[];
  gpuResources: string[];
}

interface Start {
  time: number;
  nodes: string[];
  /** By job, the number of its pods that are evicted. */
  victims: Record<string, number>;
}

interface Forecast {
  /** Null for a job that does not start in it. One that came after it was made is missing. */
  starts: Record<string, Start | null | undefined>;
  assumptions: string[];
}

interface Trial extends Forecast {
  now: number;
  warnings: string[];
  jobs: Job[];
}

/** What `platoon explain -o json` prints. Only a job that waits has the optional fields. */
interface Explanation {
  name: string;
  state: Job["state"] | "Finished";
  ahead?: string[];
  members?: number;
  fit?: number | null;
  suggestions?: {text: string}[];
}

/** A row of `platoon queues -o json`. */
interface Queue {
  name: string;
  parent: string | null;
  weight: number;
  gpus: number;
  fairShareGpus: number;
  guaranteed: Record<string, string>;
  limit: Record<string, string>;
  waitingJobs: number;
  longestWaitSeconds: number;
}

/** A row of `platoon usage --by day,queue -o json`. */
interface DayOfUse {
  day: string;
  queue: string;
  gpuHours: number;
}

interface Answers {
  cluster: Cluster;
  forecast: Forecast;
  job: Explanation;
  queues: {queues: Queue[]};
  usage: {usage: DayOfUse[]};
}

/** Neither is set while it is on its way. */
interface Answer<T> {
  value?: T;
  error?: string;
}

/** TypeScript 4.8 lacks this one. */
interface CanvasPath {
  roundRect(x: number, y: number, width: number, height: number, radius: number): void;
}

/** The part of Chart.js that the page uses. */
declare class Chart {
  static defaults: {color: string; borderColor: string; font: {family: string}};
  constructor(canvas: HTMLCanvasElement, settings: object);
  data: object;
  update(): void;
  destroy(): void;
}
