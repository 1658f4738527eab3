// A support desk: node desk.mjs AGENT. Run as many as you like; each message is answered once.

import { Client, work } from "postmeter";

const client = new Client();
const agent = process.argv[2];
const stop = new AbortController();
for (const ending of ["SIGINT", "SIGTERM"]) process.once(ending, () => stop.abort());

await work(client, agent, async ({ message }) => {
  const thread = await client.getThread(agent, message.thread_id);
  if (thread.messages.some(({ direction }) => direction === "outbound")) {
    return { hand_over: { note: "My answer did not help." } };
  }
  if (/refund/i.test(thread.subject)) {
    return { text: "A colleague will write to you.", hand_over: { note: "Wants a refund." }, keep_waiting: true };
  }
  return { text: "Have you tried 'Forgot password' on the sign-in page?" };
}, { signal: stop.signal });
