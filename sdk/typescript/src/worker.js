// The loop that claims each message, and finishes or releases it.

/** @import * as declared from "./index.js" */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { APIError, isTemporary } from "./errors.js";

// A poll is never abandoned, since that could strand a claim. So its length bounds the time to stop.
const pollSeconds = 5;
const outagePauseSeconds = 1;
const passedOverLabel = "claim:passed-over";

/**
 * @typedef {object} Job
 * @property {declared.Client} client
 * @property {string} email
 * @property {declared.Claim} claim
 * @property {AbortSignal | undefined} signal
 * @property {number} leaseSeconds
 * @property {number} retrySeconds
 * @property {boolean} includeAutomated
 * @property {(error: unknown) => void} onError
 */

/** @type {typeof declared.work} */
export const work = async (client, email, handler, options = {}) => {
  const { signal, retrySeconds = 60, includeAutomated = false, onError = console.error, ...params } = options;
  const { lease_seconds = 60, wait = pollSeconds, raw = false, ...filters } = params;
  while (!signal?.aborted) {
    let claim;
    try {
      claim = await client.claimMessage(email, { ...filters, lease_seconds, wait, raw });
    } catch (error) {
      if (!isTemporary(error)) throw error;
      onError(error);
      await pause(outagePauseSeconds, signal);
    }
    if (claim) await run({ client, email, claim, signal, leaseSeconds: lease_seconds, retrySeconds, includeAutomated, onError }, handler);
  }
};

/**
 * @param {Job} job
 * @param {declared.Handler} handler
 */
async function run(job, handler) {
  const done = new AbortController();
  const extending = keepExtending(job, done.signal);
  try {
    if (job.claim.message.automated && !job.includeAutomated) await finish(job, undefined, true);
    else await finish(job, (await handler(job.claim)) ?? undefined);
  } catch (error) {
    if (hasCode(error, "claim_lost") || hasCode(error, "thread_handed_over")) return;
    job.onError(error);
    await release(job, job.retrySeconds);
  } finally {
    done.abort();
    await extending;
  }
}

/**
 * @param {Job} job
 * @param {AbortSignal} signal
 */
async function keepExtending({ client, email, claim, leaseSeconds, onError }, signal) {
  while (await pause(leaseSeconds / 3, signal)) {
    try {
      await client.extendClaim(email, claim.id, { lease_seconds: leaseSeconds }, { signal });
    } catch (error) {
      if (signal.aborted || hasCode(error, "claim_lost")) return;
      onError(error);
    }
  }
}

/**
 * Keeps the claim through an outage or a spent cap, so that neither uses up the message's attempts.
 * @param {Job} job
 * @param {declared.Reply | undefined} reply
 */
async function finish(job, reply, passedOver = false) {
  const { client, email, claim } = job;
  if (reply !== undefined && typeof reply !== "object") {
    throw new TypeError(`a handler returns nothing or a reply such as { text: "..." }, not a ${typeof reply}`);
  }
  const handOver = reply?.hand_over;
  // Only a person can take over a message that keeps waiting. Otherwise the worker would get it again.
  const keep_waiting = Boolean(handOver && reply?.keep_waiting);
  const idempotency_key = reply?.idempotency_key ?? randomUUID();
  const ours = { claim_id: claim.id, keep_waiting, headers: marked(reply?.headers ?? {}), idempotency_key };
  if (handOver && !(reply?.text || reply?.html || reply?.attachments?.length)) reply = undefined;
  for (;;) {
    try {
      if (reply !== undefined) {
        await client.replyToMessage(email, claim.message.id, { ...reply, ...ours });
      } else if (handOver) {
        // This fails if the claim is lost, as when a person has answered meanwhile.
        await client.extendClaim(email, claim.id, { lease_seconds: job.leaseSeconds });
        await client.updateThread(email, claim.message.thread_id, { ...handOver, handler: "person" });
      } else {
        if (passedOver) await client.updateMessage(email, claim.message.id, { add_labels: [passedOverLabel] });
        await client.completeClaim(email, claim.id);
      }
      return;
    } catch (error) {
      if (hasCode(error, "reply_to_automated")) {
        reply = undefined;
        passedOver = true;
        continue;
      }
      const seconds = pauseAfter(error, job.retrySeconds);
      if (seconds === undefined) throw error;
      job.onError(error);
      if (!(await pause(seconds, job.signal))) return release(job, 0);
    }
  }
}

/**
 * Adds the field that keeps other programs from answering (RFC 3834 section 5), unless the handler set it.
 * @param {Record<string, string>} headers
 */
function marked(headers) {
  if (Object.keys(headers).some((name) => name.trim().toLowerCase() === "auto-submitted")) return headers;
  return { ...headers, "Auto-Submitted": "auto-replied" };
}

/**
 * @param {unknown} error
 * @param {number} retrySeconds
 */
function pauseAfter(error, retrySeconds) {
  if (error instanceof APIError && error.is("limit_exceeded") && error.details?.resets_at) return Math.max(retrySeconds, outagePauseSeconds);
  if (!isTemporary(error)) return undefined;
  return (error instanceof APIError && error.retryAfter) || outagePauseSeconds;
}

/**
 * A claim that cannot be released lapses instead.
 * @param {Job} job
 * @param {number} delaySeconds
 */
async function release({ client, email, claim, onError }, delaySeconds) {
  try {
    await client.releaseClaim(email, claim.id, { delay_seconds: delaySeconds });
  } catch (error) {
    if (!hasCode(error, "claim_lost")) onError(error);
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
function hasCode(error, code) {
  return error instanceof APIError && error.code === code;
}

/**
 * Resolves to false if the signal cut the pause short.
 * @param {number} seconds
 * @param {AbortSignal} [signal]
 */
function pause(seconds, signal) {
  return sleep(seconds * 1000, true, { signal }).catch(() => false);
}
