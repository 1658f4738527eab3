// The package is JavaScript, so that it needs no build. The compiler checks it against these declarations.

import type { Claim, ClaimMessageParams, Client, ErrorDetails, EventPayload, ListMessagesParams, ReplyToMessageParams } from "./operations.js";

export * from "./operations.js";

export interface ClientOptions {
  /** By default POSTMETER_URL. */
  url?: string;
  /** By default POSTMETER_KEY. */
  key?: string;
  /** How often a request is repeated; 4 by default. */
  retries?: number;
  /** For each attempt; 30 by default. A call's `wait` is added to it. */
  timeoutSeconds?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** The server, or a proxy before it, refused a request or failed. Branch on `code`. */
export class APIError extends Error {
  constructor(status: number, body: { code: string; message: string; request_id?: string; details?: unknown }, retryAfter?: number);
  status: number;
  code: string;
  requestId: string;
  details: unknown;
  /** The seconds that Retry-After asked for. */
  retryAfter: number | undefined;
  /** Tests the code, and gives `details` its type. */
  is<Code extends keyof ErrorDetails>(code: Code): this is { code: Code; details: ErrorDetails[Code] | undefined };
}

/** No whole answer came. Unless the connection was `refused`, the request may have taken effect. */
export class NoAnswerError extends Error {
  constructor(url: string, cause: unknown);
  refused: boolean;
}

/** The call is not from Postmeter, was changed, or is too old. */
export class SignatureError extends Error {}

/** Yields every item of a list, fetching each page when it is needed. */
export function paginate<Item>(list: (cursor: string | undefined) => Promise<{ items: Item[]; next_cursor: string | null }>): AsyncGenerator<Item>;

/** Returns the code in the newest unread message that has one, and marks that read. After `timeoutSeconds` (120) it throws a TimeoutError. */
export function waitForCode(client: Client, email: string, options?: ListMessagesParams & CallOptions & { timeoutSeconds?: number }): Promise<string>;

/** Returns the event, or throws SignatureError. The body must be the bytes as they arrived. */
export function verifyWebhook(
  secret: string,
  headers: Headers | Record<string, string | string[] | undefined>,
  body: string | Uint8Array,
  options?: { toleranceSeconds?: number },
): EventPayload;

export type Reply = ReplyToMessageParams;

/** Returns a reply, or nothing to finish without one. `hand_over`, with a text or alone, gives the thread to a person. */
export type Handler = (claim: Claim) => Reply | void | Promise<Reply | void>;

export interface WorkOptions extends Omit<ClaimMessageParams, "idempotency_key"> {
  /** Stops the worker once the message in hand is finished. */
  signal?: AbortSignal;
  /** How long a message waits after its handler has thrown; 60 by default. */
  retrySeconds?: number;
  /** Gives the handler mail from programs and lists too. By default that gets the label claim:passed-over, and no answer (RFC 3834). */
  includeAutomated?: boolean;
  /** Is told of each failure that the worker outlives; console.error by default. */
  onError?: (error: unknown) => void;
}

/** Gives the agent's messages to the handler, one at a time. An outage is waited out; a refusal to claim, such as of a revoked key, is thrown. */
export function work(client: Client, email: string, handler: Handler, options?: WorkOptions): Promise<void>;
