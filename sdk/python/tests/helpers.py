"""Run by test/sdk_test.go, which sets up the server and the proxy and checks what they saw."""

import json
import os
import threading
from collections.abc import Callable
from typing import TypeVar, Unpack, cast

import postmeter
from postmeter import APIError, NoAnswerError, SignatureError, types

Raised = TypeVar("Raised", bound=Exception)

READER, CAPPED, DESK = os.environ["READER"], os.environ["CAPPED"], os.environ["DESK"]
NOTE: types.SendMessageParams = {"to": ["reader@outside.test"], "subject": "A note", "text": "Some text."}
client = postmeter.Client()


def through(faults: str) -> postmeter.Client:
    return postmeter.Client(f" {os.environ['PROXY']}/{faults}/\n")


def raises(kind: type[Raised], call: Callable[[], object]) -> Raised:
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")


def check_retries() -> None:
    assert through("lost,busy").send_message(READER, **NOTE)["message_id"]
    assert through("cut,html").get_agent(READER)["email"] == READER
    assert not raises(NoAnswerError, lambda: through("lost").register_domain(domain="once.example.com")).refused
    assert raises(APIError, lambda: through("html").register_domain(domain="never.example.com")).code == "unexpected_answer"
    assert raises(APIError, lambda: through("later").send_message(READER, **NOTE)).retry_after == 3600
    assert raises(APIError, lambda: through("moved").get_agent(READER)).status == 307
    capped = raises(postmeter.errors.LimitExceededError, lambda: through("pass").send_message(CAPPED, **NOTE))
    assert capped.request_id and capped.details and capped.details["limit"] == 0
    raises(ValueError, lambda: client.delete_message(READER, ".."))
    assert raises(APIError, lambda: client.get_message(READER, "a/b?c")).message == "no such message"


def check_etags() -> None:
    ann = client.create_contact(address="ann@outside.test", metadata={"tier": "gold", "seats": 2.5, "paid": False})
    renamed = client.update_contact(ann["address"], display_name="Ann", if_match=ann["etag"])
    assert renamed["metadata"] == {"tier": "gold", "seats": 2.5, "paid": False} and renamed["etag"] != ann["etag"]
    assert raises(APIError, lambda: client.update_contact(ann["address"], display_name="Lost", if_match=ann["etag"])).status == 412
    # The write takes effect and its answer is lost. A retry would get 412.
    etag = client.set_outreach_contact(READER, ann["address"], stage="new")["etag"]
    raises(NoAnswerError, lambda: through("lost,pass").set_outreach_contact(READER, ann["address"], stage="warm", if_match=etag))
    assert client.get_outreach_contact(READER, ann["address"])["stage"] == "warm"


def check_office() -> None:
    office = os.environ["OFFICE"]
    [found] = postmeter.paginate(client.list_account_messages, q="from:planner.test in:inbox")
    [thread] = postmeter.paginate(client.list_threads, office)
    assert client.answer_invitation(office, found["id"], response="accepted")["message_id"]
    client.create_folder(office, name="Meetings")
    client.update_messages(office, ids=[found["id"]], folder="Meetings")
    assert [f["messages"] for f in postmeter.paginate(client.list_folders, office) if f["name"] == "Meetings"] == [1]
    member = client.create_member(email="colleague@outside.test", role="reviewer")
    assert client.update_member(member["email"], role="reader")["role"] == "reader"
    client.update_thread(office, thread["id"], handler="person", note="Yours.")
    assert [h.get("note") for h in postmeter.paginate(client.list_handovers)] == ["Yours."]
    client.update_message(office, found["id"], folder="junk")
    assert [m.get("junk_reason") for m in client.list_messages(office, folder="junk", read_status="all")["items"]] == ["moved"]
    client.block_agent_sender(office, address="outside.test")
    assert client.unblock_agent_sender(office, "outside.test")["deleted"]
    assert client.erase_address(address="calendar@planner.test")["messages_deleted"] == 1


def check_reading() -> None:
    subjects = [m["subject"] for m in postmeter.paginate(client.list_messages, READER, limit=2, sort="asc", deleted=False)]
    assert subjects == ["Shop", "Other", "Welcome"], subjects
    assert postmeter.wait_for_code(client, READER, from_="shop.test") == "482913"
    raises(TimeoutError, lambda: postmeter.wait_for_code(client, READER, from_="shop.test", timeout_seconds=0))


def check_webhook() -> None:
    secret, headers, body = os.environ["HOOK_SECRET"], json.loads(os.environ["HOOK_HEADERS"]), os.environ["HOOK_BODY"].encode()
    event = postmeter.verify_webhook(secret, headers, body)
    assert event["type"] == "email.received" and event["data"]["header_from"] == "hello@shop.test"
    raises(SignatureError, lambda: postmeter.verify_webhook(secret, headers, body + b" "))
    raises(SignatureError, lambda: postmeter.verify_webhook(secret, headers, body, tolerance_seconds=0))
    raises(SignatureError, lambda: postmeter.verify_webhook(secret, {**headers, "Webhook-Signature": "v1,é"}, body))
    raises(SignatureError, lambda: postmeter.verify_webhook(secret, dict[str, str](), body))
    raises(ValueError, lambda: postmeter.verify_webhook("", headers, body))


def check_worker() -> None:
    stop, extended = threading.Event(), threading.Event()

    class Watched(postmeter.Client):
        def extend_claim(self, email: str, id: str, /, **params: Unpack[types.ExtendClaimParams]) -> types.ClaimState:
            state = super().extend_claim(email, id, **params)
            extended.set()
            return state

        def reply_to_message(self, email: str, id: str, /, **params: Unpack[types.ReplyToMessageParams]) -> types.SendResult:
            try:
                return super().reply_to_message(email, id, **params)
            except postmeter.errors.LimitExceededError:
                client.put_budget(email, max_messages_day=None)
                raise

    def handle(claim: types.Claim) -> postmeter.Reply | None:
        match claim["message"]["subject"], claim["attempt"]:
            case "fails", 1:
                raise RuntimeError("the handler failed")
            case "lost", 1:
                client.release_claim(DESK, claim["id"])
            case "slow", _:
                extended.clear()
                assert extended.wait(60)
            case "news", _:
                return {"text": "Read by hand.", "headers": {"auto-submitted": "no"}}
            case "silent", 1:
                return cast("postmeter.Reply", "only text")
            case "silent", _:
                return None
            case "last", _:
                stop.set()
            case _:
                pass
        return {"text": f"attempt {claim['attempt']}"}

    postmeter.work(Watched(), DESK, handle, stop=stop, retry_seconds=0, lease_seconds=15, include_automated=True)
    assert raises(APIError, lambda: postmeter.work(client, "nobody@agents.localhost", handle)).status == 404


check_retries()
check_etags()
check_office()
check_reading()
check_webhook()
check_worker()
