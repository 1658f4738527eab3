// Run by test/sdk_test.go, which sets up the server and the proxy and checks what they saw.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { APIError, Client, SignatureError, paginate, verifyWebhook, waitForCode, work } from "postmeter";

const { READER, CAPPED, DESK, OFFICE, PROXY, HOOK_SECRET, HOOK_HEADERS, HOOK_BODY } = /** @type {Record<string, string>} */ (process.env);
const note = { to: ["reader@outside.test"], subject: "A note", text: "Some text." };
const client = new Client();

/** @param {string} faults */
const through = (faults) => new Client({ url: ` ${PROXY}/${faults}/\n` });

async function checkRetries() {
  assert.ok((await through("lost,busy").sendMessage(READER, note)).message_id);
  assert.equal((await through("cut,html").getAgent(READER)).email, READER);
  await assert.rejects(through("lost").registerDomain({ domain: "once.example.com" }), { name: "NoAnswerError", refused: false });
  await assert.rejects(through("html").registerDomain({ domain: "never.example.com" }), { code: "unexpected_answer" });
  await assert.rejects(through("later").sendMessage(READER, note), { retryAfter: 3600 });
  await assert.rejects(through("moved").getAgent(READER), { status: 307 });
  await assert.rejects(
    through("pass").sendMessage(CAPPED, note),
    (error) => error instanceof APIError && error.requestId !== "" && error.is("limit_exceeded") && error.details?.limit === 0,
  );
  await assert.rejects(client.deleteMessage(READER, ".."), TypeError);
  await assert.rejects(client.getMessage(READER, "a/b?c"), /no such message/);
  await assert.rejects(client.listMessages(READER, { from: "nobody", wait: 120 }, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
}

async function checkETags() {
  const metadata = { tier: "gold", seats: 2.5, paid: false };
  const { address, etag } = await client.createContact({ address: "ann@outside.test", metadata });
  assert.deepEqual((await client.updateContact(address, { display_name: "Ann", if_match: etag })).metadata, metadata);
  await assert.rejects(client.updateContact(address, { display_name: "Lost", if_match: etag }), { status: 412 });
  // The write takes effect and its answer is lost. A retry would get 412.
  const { etag: if_match } = await client.setOutreachContact(READER, address, { stage: "new" });
  await assert.rejects(through("lost,pass").setOutreachContact(READER, address, { stage: "warm", if_match }), { name: "NoAnswerError" });
  assert.equal((await client.getOutreachContact(READER, address)).stage, "warm");
}

async function checkOffice() {
  const [found] = (await client.listAccountMessages({ q: "from:planner.test in:inbox" })).items;
  const [thread] = (await client.listThreads(OFFICE)).items;
  assert.ok((await client.answerInvitation(OFFICE, found.id, { response: "accepted" })).message_id);
  await client.createFolder(OFFICE, { name: "Meetings" });
  await client.updateMessages(OFFICE, { ids: [found.id], folder: "Meetings" });
  assert.equal((await client.listFolders(OFFICE)).items.find(({ name }) => name === "Meetings")?.messages, 1);
  const { email } = await client.createMember({ email: "colleague@outside.test", role: "reviewer" });
  assert.equal((await client.updateMember(email, { role: "reader" })).role, "reader");
  await client.updateThread(OFFICE, thread.id, { handler: "person", note: "Yours." });
  assert.equal((await client.listHandovers()).items[0].note, "Yours.");
  await client.updateMessage(OFFICE, found.id, { folder: "junk" });
  assert.equal((await client.listMessages(OFFICE, { folder: "junk", read_status: "all" })).items[0].junk_reason, "moved");
  await client.blockAgentSender(OFFICE, { address: "outside.test" });
  assert.ok((await client.unblockAgentSender(OFFICE, "outside.test")).deleted);
  assert.equal((await client.eraseAddress({ address: "calendar@planner.test" })).messages_deleted, 1);
}

async function checkReading() {
  const subjects = [];
  for await (const message of paginate((cursor) => client.listMessages(READER, { cursor, limit: 2, sort: "asc", deleted: false }))) {
    subjects.push(message.subject);
  }
  assert.deepEqual(subjects, ["Shop", "Other", "Welcome"]);
  assert.equal(await waitForCode(client, READER, { from: "shop.test" }), "482913");
  await assert.rejects(waitForCode(client, READER, { from: "shop.test", timeoutSeconds: 0 }), { name: "TimeoutError" });
}

function checkWebhook() {
  const headers = JSON.parse(HOOK_HEADERS);
  const event = verifyWebhook(HOOK_SECRET, headers, HOOK_BODY);
  assert.ok(event.type === "email.received" && event.data.header_from === "hello@shop.test");
  assert.deepEqual(verifyWebhook(HOOK_SECRET, new Headers(headers), Buffer.from(HOOK_BODY)), event);
  assert.throws(() => verifyWebhook(HOOK_SECRET, headers, HOOK_BODY + " "), SignatureError);
  assert.throws(() => verifyWebhook(HOOK_SECRET, headers, HOOK_BODY, { toleranceSeconds: 0 }), SignatureError);
  assert.throws(() => verifyWebhook(HOOK_SECRET, { ...headers, "Webhook-Signature": "v1,é" }, HOOK_BODY), SignatureError);
  assert.throws(() => verifyWebhook(HOOK_SECRET, {}, HOOK_BODY), SignatureError);
  assert.throws(() => verifyWebhook("", headers, HOOK_BODY), TypeError);
}

async function checkWorker() {
  const stop = new AbortController();
  const seen = new EventEmitter();
  const watched = new Client();
  watched.extendClaim = async (...call) => {
    const state = await client.extendClaim(...call);
    seen.emit("extended");
    return state;
  };
  watched.replyToMessage = (...call) =>
    client.replyToMessage(...call).catch(async (error) => {
      if (error.status === 402) await client.putBudget(DESK, { max_messages_day: null });
      throw error;
    });

  /** @type {import("postmeter").Handler} */
  const handle = async ({ id, attempt, message: { subject } }) => {
    if (subject === "fails" && attempt === 1) throw new Error("the handler failed");
    if (subject === "lost" && attempt === 1) await client.releaseClaim(DESK, id);
    if (subject === "slow") await once(seen, "extended");
    if (subject === "news") return { text: "Read by hand.", headers: { "auto-submitted": "no" } };
    if (subject === "silent") return attempt === 1 ? /** @type {any} */ ("only text") : undefined;
    if (subject === "last") stop.abort();
    return { text: `attempt ${attempt}` };
  };
  await work(watched, DESK, handle, { signal: stop.signal, retrySeconds: 0, lease_seconds: 15, includeAutomated: true });
  await assert.rejects(work(client, "nobody@agents.localhost", handle), { status: 404 });
}

await checkRetries();
await checkETags();
await checkOffice();
await checkReading();
checkWebhook();
await checkWorker();
