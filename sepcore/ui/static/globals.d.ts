/** What page.py tells the scripts about this server. */
interface PageFacts {
  limits: { seconds: number; bytes: number; duration: string; size: string };
  privacy: string;
  measures: Record<string, { title: string; explanation: string }>;
  lessons: { title: string; text: string; question: string; answer: string; steps: { label: string }[] }[];
  mapColours: string[];
  formats: { name: string; title: string; extension: string }[];
  maxVoices: number;
  maxStrokes: number;
}

/** One excerpt, as lab/results.py makes it. Times are seconds into the recording. */
interface Result {
  /** Equal for the same stems: of this excerpt, and of the whole recording. */
  key: string;
  wholeKey: string;
  /** Equal for the same whole recording, or the same live scene. */
  mixture: string;
  /** The id that the visitor's work on it belongs to. */
  recording: string;
  start: number;
  seconds: number;
  total: number;
  /** How near its edges the next excerpt takes over. */
  margin: number;
  title: string;
  ceiling?: boolean;
  /** For each stem. An id stays with its source under another model, name or mark. */
  ids: string[];
  names: string[];
  /** For a live scene, whose sounds, pictures and scores come as it runs. */
  live?: { scene: string; microphone: boolean; played: string[]; take: object; refusal: string };
  /** The body that asks the server for more about it. */
  request: { state: any; pinned: boolean };
  [other: string]: any;
}

interface Window {
  sepcorePage: PageFacts;
  sepcore: object;
}

interface Navigator {
  audioSession?: { type: string };
}

declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare const currentFrame: number;
declare const sampleRate: number;
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;
