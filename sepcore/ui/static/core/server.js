// Talking to routes.py.
import { library } from "./library.js";
import { inBrowser, randomHex } from "./storage.js";
import { takes } from "./takes.js";

export const address = (path) => new URL(`../../${path}`, import.meta.url).href;

/** `status` is HTTP's, or 0 if no answer came. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

const OFFLINE = "The server cannot be reached. Check that it is still running.";

// Why a proxy in front of the server answers with each status.
const PROXY_FAULTS = {
  404: "The proxy does not pass on the lab's paths. It must pass on all that are under this page's.",
  413: "The proxy in front of the server takes no request this large. Its owner can raise that limit.",
  502: "The proxy cannot reach the lab's server. Check that it is still running.",
};
const faultOf = (status) => PROXY_FAULTS[status] ?? `The server failed (status ${status}).`;

// The secret that makes this browser's files its own. Not a cookie, which a framed Space would lose.
const visitor = inBrowser.get("visitor") ?? randomHex(24);
inBrowser.set("visitor", visitor);

/** A link has no headers, so it tells a proxy in its address which of several servers this visitor is on. */
export const downloadAddress = ({ ticket }) => address(`files/${ticket}?route=${visitor.slice(0, 8)}`);

/** What was uploaded, by id. */
const sent = new Map();

/** This browser's copy of a file, to send again if the server has deleted it while the tab was idle. */
export const copyOf = (id) => sent.get(id) ?? library.copyOf(id) ?? takes.copyOf(id);

/**
 * @param {string} path
 * @param {Record<string, any>} body
 * @param {AbortSignal} [signal]
 * @param {Int16Array} [samples] They follow the body in a packet.
 */
export async function post(path, body, signal, samples) {
  const [resent, lost] = [[], []];
  for (;;) {
    const json = JSON.stringify(lost.length ? { ...body, lost } : body);
    const response = await fetch(address(path), {
      method: "POST",
      headers: {
        "X-Visitor": visitor,
        "Content-Type": `application/${samples ? "octet-stream" : "json"}`,
        // Jupyter's proxy holds any other answer back until its end.
        Accept: path.startsWith("jobs/") ? "text/event-stream" : "*/*",
      },
      body: samples ? pack(json, samples) : json,
      signal,
    }).catch((error) => Promise.reject(signal?.aborted ? error : new Refusal(OFFLINE)));
    if (response.ok) return response;
    const { error, missing } = await response.json().catch(() => ({}));
    const copy = missing && !resent.includes(missing) && copyOf(missing);
    if (copy) {
      resent.push(missing);
      await upload(copy.kind, copy.file, { track: copy.track, signal });
    } else if (missing && body.state && !lost.includes(missing)) lost.push(missing);
    else throw new Refusal(error ?? faultOf(response.status), response.status);
  }
}

/**
 * Send a file; resolves to its id, and what else the server found in it.
 * @param {string} kind One of the upload routes.
 * @param {File} file
 * @param {{track?: number, mixture?: string, signal?: AbortSignal, progress?: (share: number) => void}} options
 */
export function upload(kind, file, { track, mixture, signal, progress } = {}) {
  return new Promise((resolve, reject) => {
    const { bytes, size } = window.sepcorePage.limits;
    if (file.size > bytes) throw new Refusal(`“${file.name}” is larger than the limit of ${size}.`, 400);
    signal?.throwIfAborted();
    const query = new URLSearchParams({
      name: file.name,
      ...(track && { track: `${track}` }),
      ...(mixture && { mixture }),
    });
    // Unlike fetch, this reports the progress of an upload.
    const request = new XMLHttpRequest();
    request.open("POST", address(`upload/${kind}?${query}`));
    request.setRequestHeader("X-Visitor", visitor);
    request.responseType = "json";
    signal?.addEventListener("abort", () => request.abort());
    request.upload.onprogress = (event) => progress?.(event.loaded / event.total);
    request.onabort = () => reject(signal?.reason);
    request.onerror = () => reject(new Refusal(OFFLINE));
    request.onload = () => {
      if (request.status !== 200)
        return reject(new Refusal(request.response?.error ?? faultOf(request.status), request.status));
      sent.set(request.response.id, { kind, file, track });
      resolve(request.response);
    };
    request.send(file);
  });
}

export async function download(file) {
  const response = await fetch(downloadAddress(file));
  if (!response.ok) throw new Refusal(OFFLINE, response.status);
  return response.arrayBuffer();
}

export function forget(ids) {
  for (const id of ids) sent.delete(id);
  return post("forget", { ids });
}

function pack(json, { buffer, byteLength }) {
  const head = new TextEncoder().encode(json);
  const packet = new Uint8Array(4 + head.length + byteLength);
  new DataView(packet.buffer).setUint32(0, head.length, true);
  packet.set(head, 4);
  packet.set(new Uint8Array(buffer), 4 + head.length);
  return packet;
}

/** A JSON object and the named files that follow it, as packets.py packs them. */
export async function unpack(response) {
  const buffer = await response.arrayBuffer().catch(() => Promise.reject(new Refusal(OFFLINE)));
  const length = new DataView(buffer).getUint32(0, true);
  const { sizes, ...message } = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const files = new Map();
  let start = 4 + length;
  for (const [key, size] of Object.entries(sizes)) {
    files.set(key, buffer.slice(start, start + size));
    start += size;
  }
  return { message, files };
}

/** Run a long job, passing each report to `onReport`; resolves to its result. Aborting cancels it. */
export async function runJob(path, body, onReport, signal) {
  const response = await post(`jobs/${path}`, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ value: "", done: true }));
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
