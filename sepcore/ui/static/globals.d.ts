/** What page.py tells the scripts about this server. */
interface PageFacts {
  limits: { seconds: number; bytes: number; duration: string; size: string };
  privacy: string;
  measures: Record<string, { title: string; explanation: string }>;
  lessons: { title: string; question: string; answer: string; steps: { label: string }[] }[];
  mapColours: string[];
  formats: { name: string; title: string; extension: string }[];
  maxVoices: number;
  maxStrokes: number;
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
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;
