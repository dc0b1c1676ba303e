// The two ends of live audio on one clock: a scene's parts are captured, and the stems' pieces are played.
import { capture, merged } from "../core/microphone.js";
import { JitterBuffer } from "./jitter.js";

const MAIN_THREAD_BLOCK = 1024;

/**
 * Resolves to the function that plays a piece.
 * @param {AudioContext} context
 * @param {AudioNode[]} parts
 * @param {(block: {at: number, channels: Float32Array[]}) => void} onBlock
 * @param {(seconds: number) => void} onLag
 */
export async function duplex(context, parts, onBlock, onLag) {
  if (!context.audioWorklet) return onMainThread(context, parts, onBlock, onLag);
  await context.audioWorklet.addModule(new URL("monitor.js", import.meta.url));
  const monitor = new AudioWorkletNode(context, "monitor", { outputChannelCount: [1] });
  monitor.connect(context.destination);
  monitor.port.onmessage = ({ data }) => onLag(data);
  await capture(context, parts, onBlock);
  return (piece) => monitor.port.postMessage(piece);
}

/** A page that came over plain http has no worklets, and a class without microphones is often on one. */
function onMainThread(context, parts, onBlock, onLag) {
  const node = context.createScriptProcessor(MAIN_THREAD_BLOCK, parts.length, 1);
  const buffer = new JitterBuffer(context.sampleRate);
  let now = Math.round(context.currentTime * context.sampleRate);
  node.onaudioprocess = ({ inputBuffer, outputBuffer }) => {
    buffer.read(outputBuffer.getChannelData(0), now);
    onBlock({ at: now, channels: parts.map((_, part) => inputBuffer.getChannelData(part).slice()) });
    now += MAIN_THREAD_BLOCK;
  };
  merged(context, parts).connect(node).connect(context.destination);
  return (piece) => {
    buffer.add(piece, now + MAIN_THREAD_BLOCK); // the next piece may just miss a block
    onLag((buffer.lag + 2 * node.bufferSize) / context.sampleRate);
  };
}
