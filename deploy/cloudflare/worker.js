// A Cloudflare Email Worker that hands each message to Postmeter's /ingest/raw. See docs/running/ingest.md.
//
// Cloudflare answers the sending server when this returns. setReject is a permanent refusal, and an
// exception is a temporary one, after which the sender tries again.
export default {
  async email(message, env) {
    if (!env.POSTMETER_URL || !env.POSTMETER_INGEST_KEY) {
      throw new Error("Set POSTMETER_URL and the secret POSTMETER_INGEST_KEY");
    }
    const url = new URL(env.POSTMETER_URL.trim().replace(/\/*$/, "/ingest/raw"));
    url.search = new URLSearchParams({ to: message.to, from: message.from });
    const response = await fetch(url, {
      method: "POST",
      headers: { Authorization: `Bearer ${env.POSTMETER_INGEST_KEY.trim()}`, "Content-Type": "message/rfc822" },
      body: await new Response(message.raw).arrayBuffer(),
      redirect: "manual",
    });

    // The status alone decides nothing: a proxy's page can be a 200, and a route that is off is a 404.
    const answer = await response.json().catch(() => null);
    if (response.ok && answer?.stored_recipients) {
      return;
    }
    const error = answer?.error;
    if (error?.request_id && (error.details?.unknown_recipients || ["forbidden", "payload_too_large"].includes(error.code))) {
      await message.setReject(error.message); // under Miniflare it is a remote call
      return;
    }
    throw new Error(`Postmeter answered ${response.status}: ${error?.message ?? "not in its own format"}`);
  },
};
