// Requests, and the rules for repeating them.

/** @import { CallOptions, ClientOptions } from "./index.js" */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { APIError, NoAnswerError, isTemporary } from "./errors.js";

const maxPauseSeconds = 60;

/**
 * @typedef {object} Route
 * @property {string} method
 * @property {string} path
 * @property {string[]} [query]
 * @property {boolean} [body]
 * @property {boolean} [keyed] Whether it takes an Idempotency-Key.
 * @property {boolean} [repeatable] Whether it is safe to repeat when its outcome is unknown.
 * @property {boolean} [conditional] Whether it takes If-Match.
 */

export class Transport {
  #url;
  #key;
  #retries;
  #timeoutSeconds;

  /** @param {ClientOptions} options */
  constructor({ url = process.env.POSTMETER_URL, key = process.env.POSTMETER_KEY, retries = 4, timeoutSeconds = 30 } = {}) {
    this.#url = (url || "http://127.0.0.1:8080").trim().replace(/\/+$/, "");
    this.#key = (key ?? "").trim();
    this.#retries = retries;
    this.#timeoutSeconds = timeoutSeconds;
    if (!/^https?:\/\//i.test(this.#url)) throw new TypeError("the server's URL must begin with http:// or https://");
    if (!/^[ -~]+$/.test(this.#key)) throw new TypeError("pass an API key, or set POSTMETER_KEY to one");
  }

  /**
   * @param {Route} route
   * @param {Array<string | number>} segments
   * @param {Record<string, unknown>} params
   * @param {CallOptions} options
   * @returns {Promise<unknown>}
   */
  async call(route, segments, params = {}, { signal } = {}) {
    const request = this.#request(route, segments, params);
    const timeoutSeconds = this.#timeoutSeconds + (typeof params.wait === "number" ? params.wait : 0);
    // Repeating a conditional write that took effect would be refused, as if somebody else had written.
    const repeatable = Boolean(route.keyed || (route.repeatable && !request.headers.has("If-Match")));
    for (let retried = 0; ; retried++) {
      try {
        return await this.#attempt(request.clone(), timeoutSeconds, signal);
      } catch (error) {
        const pause = pauseAfter(error, repeatable, retried);
        if (pause === undefined || retried >= this.#retries) throw error;
        await sleep(pause * 1000, undefined, { signal });
      }
    }
  }

  /**
   * @param {Route} route
   * @param {Array<string | number>} segments
   * @param {Record<string, unknown>} params
   */
  #request(route, segments, params) {
    const url = new URL(this.#url + route.path.replaceAll("{}", () => pathSegment(segments.shift())));
    const headers = new Headers({ Authorization: `Bearer ${this.#key}`, "User-Agent": "postmeter-typescript", "Content-Type": "application/json" });
    const fields = { ...params };
    if (route.keyed) {
      headers.set("Idempotency-Key", String(fields.idempotency_key || randomUUID()));
      delete fields.idempotency_key;
    }
    if (route.conditional) {
      if (fields.if_match !== undefined && fields.if_match !== null) headers.set("If-Match", String(fields.if_match));
      delete fields.if_match;
    }
    for (const name of route.query ?? []) {
      if (fields[name] !== undefined && fields[name] !== null) url.searchParams.set(name, String(fields[name]));
      delete fields[name];
    }
    if (!route.body && Object.keys(fields).length > 0) throw new TypeError(`unknown parameters: ${Object.keys(fields).join(", ")}`);
    return new Request(url, { method: route.method, headers, body: route.body ? JSON.stringify(fields) : null, redirect: "manual" });
  }

  /**
   * @param {Request} request
   * @param {number} timeoutSeconds
   * @param {AbortSignal} [signal]
   */
  async #attempt(request, timeoutSeconds, signal) {
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const abort = () => attempt.abort(new Error("timed out"));
    const timer = setTimeout(abort, timeoutSeconds * 1000);
    signal?.addEventListener("abort", abort);
    let response, text;
    try {
      response = await fetch(request, { signal: attempt.signal });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      throw new NoAnswerError(this.#url, cause);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    if (response.status === 204) return null;
    const answer = parse(text);
    if (response.ok && answer) return answer;
    const header = response.headers.get("Retry-After") ?? "";
    const body = answer?.error?.request_id ? answer.error : { code: "unexpected_answer", message: `the answer from ${this.#url} is not Postmeter's` };
    throw new APIError(response.status, body, /^\d+$/.test(header) ? Number(header) : undefined);
  }
}

/**
 * Returns the seconds to wait before repeating a request, or undefined if it must not be repeated.
 * @param {unknown} error
 * @param {boolean} repeatable
 * @param {number} retried
 */
function pauseAfter(error, repeatable, retried) {
  const nothingDone = error instanceof NoAnswerError ? error.refused : error instanceof APIError && error.status === 429;
  if (!isTemporary(error) || !(repeatable || nothingDone)) return undefined;
  const asked = (error instanceof APIError && error.retryAfter) || 0;
  if (asked > maxPauseSeconds) return undefined;
  return Math.max(asked, (2 ** Math.min(retried, 4) * (1 + Math.random())) / 4);
}

/** @param {string | number | undefined} value */
function pathSegment(value) {
  const text = String(value ?? "").trim();
  // A URL resolves dots, which would send the request to another route.
  if (["", ".", ".."].includes(text)) throw new TypeError(`${JSON.stringify(value)} is not an id or an address`);
  return encodeURIComponent(text);
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
