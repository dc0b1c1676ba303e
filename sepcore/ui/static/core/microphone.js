// Opening the microphone without the browser's voice processing, which would change the mixture.
import { emit } from "./events.js";

const RAW = { noiseSuppression: false, echoCancellation: false, autoGainControl: false, channelCount: 1 };

export const INSECURE =
  "Browsers allow the microphone only over https or on localhost, and this page came over plain http. " +
  "Record with your device's own recorder and upload the file, or ask for the page to be served over https.";
export const UNPLUGGED = "The microphone was disconnected.";
export const AT_LIMIT = "The recording stopped at this server's limit.";

const FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's address bar, then try again.",
  NotFoundError: "No microphone was found. Connect one, or upload a file.",
  NotReadableError: "The microphone is in use by another program.",
};

/** Resolves to its stream. An error says why not in plain words. */
export async function openMicrophone(onUnplugged) {
  if (!isSecureContext) throw new Error(INSECURE);
  emit("recording");
  if (navigator.audioSession) navigator.audioSession.type = "play-and-record";
  const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW }).catch((error) => {
    throw new Error(FAULTS[error.name] ?? `The microphone could not be opened: ${error.message}`);
  });
  stream.getTracks()[0].addEventListener("ended", onUnplugged);
  return stream;
}

export function closeMicrophone(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

/** A node with one channel for each of these. */
export function merged(context, nodes) {
  const merger = new ChannelMergerNode(context, { numberOfInputs: nodes.length });
  for (const [input, node] of nodes.entries()) node.connect(merger, 0, input);
  return merger;
}

/**
 * Hand over each block of these nodes' sound, as one channel for each. Resolves to the port that does so.
 * @param {AudioContext} context
 * @param {AudioNode[]} nodes
 * @param {(block: {at: number, channels: Float32Array[]}) => void} onBlock
 */
export async function capture(context, nodes, onBlock) {
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const worklet = new AudioWorkletNode(context, "capture", { outputChannelCount: [1] });
  merged(context, nodes).connect(worklet).connect(context.destination);
  worklet.port.onmessage = ({ data }) => onBlock(data);
  return worklet.port;
}
