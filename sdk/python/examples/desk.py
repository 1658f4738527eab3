"""A support desk: python desk.py AGENT. Run as many as you like; each message is answered once."""

import signal
import sys
import threading

import postmeter

client, agent = postmeter.Client(), sys.argv[1]


def answer(claim: postmeter.types.Claim) -> postmeter.Reply:
    thread = client.get_thread(agent, claim["message"]["thread_id"])
    if any(message["direction"] == "outbound" for message in thread["messages"]):
        return {"hand_over": {"note": "My answer did not help."}}
    if "refund" in thread["subject"].lower():
        return {"text": "A colleague will write to you.", "hand_over": {"note": "Wants a refund."}, "keep_waiting": True}
    return {"text": "Have you tried 'Forgot password' on the sign-in page?"}


stop = threading.Event()
for ending in signal.SIGINT, signal.SIGTERM:
    signal.signal(ending, lambda _signal, _frame: stop.set())
postmeter.work(client, agent, answer, stop=stop)
