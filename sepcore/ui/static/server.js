// Talking to routes.py.
import { library } from "./library.js";

export const address = (path) => new URL(`../${path}`, import.meta.url).href;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const OFFLINE = "The server cannot be reached. Check that it is still running, and try again.";

// The secret that makes this browser's files its own. Not a cookie, which a framed Space would lose.
const visitor = (() => {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    return (localStorage["sepcore-visitor"] ??= fresh);
  } catch {
    return fresh; // storage is switched off
  }
})();

// What was uploaded, by id, to send again if the server has deleted it while the tab was idle.
const sent = new Map();

export async function post(path, body, signal) {
  const resent = new Set();
  for (;;) {
    const headers = { "X-Visitor": visitor, "Content-Type": "application/json" };
    const response = await fetch(address(path), {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      signal,
    }).catch((error) => Promise.reject(signal?.aborted ? error : new Refusal(OFFLINE)));
    if (response.ok) return response;
    const { error, missing } = await response.json().catch(() => ({}));
    const copy = missing && !resent.has(missing) && (sent.get(missing) ?? library.copyOf(missing));
    if (!copy) throw new Refusal(error ?? `The server failed (status ${response.status}).`, response.status);
    resent.add(missing);
    await upload(copy.kind, copy.file);
  }
}

/** Send an "audio" or "voice" file; resolves to its id, and a voice's description. */
export function upload(kind, file, progress = () => {}) {
  return new Promise((resolve, reject) => {
    const { bytes, size } = window.sepcorePage.limits;
    if (file.size > bytes)
      return reject(new Refusal(`“${file.name}” is larger than the limit of ${size}.`, 400));
    // Unlike fetch, this reports the progress of an upload.
    const request = new XMLHttpRequest();
    request.open("POST", address(`upload/${kind}?name=${encodeURIComponent(file.name ?? kind)}`));
    request.setRequestHeader("X-Visitor", visitor);
    request.responseType = "json";
    request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onerror = () => reject(new Refusal(OFFLINE));
    request.onload = () => {
      if (request.status !== 200)
        return reject(new Refusal(request.response?.error ?? OFFLINE, request.status));
      sent.set(request.response.id, { kind, file });
      resolve(request.response);
    };
    request.send(file);
  });
}

export async function download({ ticket }) {
  const response = await fetch(address(`files/${ticket}`));
  if (!response.ok) throw new Refusal(OFFLINE, response.status);
  return response.blob();
}

export function forget(ids) {
  for (const id of ids) sent.delete(id);
  return post("forget", { ids });
}

/** A JSON object and the named files that follow it, as packets.py packs them. */
export async function unpack(response) {
  const buffer = await response.arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const { sizes, ...message } = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const files = new Map();
  let start = 4 + length;
  for (const [key, size] of Object.entries(sizes)) files.set(key, buffer.slice(start, (start += size)));
  return { message, files };
}

/** Run a long job, passing each report to `onReport`; resolves to its result. Aborting cancels it. */
export async function runJob(path, body, onReport, signal) {
  const response = await post(`jobs/${path}`, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Refusal(OFFLINE);
    const lines = (text + value).split("\n");
    text = lines.pop();
    for (const report of lines.filter(Boolean).map((line) => JSON.parse(line))) {
      if (report.error) throw new Refusal(report.error, 400);
      if (report.result) return report.result;
      onReport(report);
    }
  }
}

/**
 * Wraps `ask`, which is async, so that calls never pile up: while one runs, later ones collapse into a
 * single rerun.
 */
export function latestOnly(ask) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await ask();
      }
    } finally {
      running = false;
    }
  };
}
