#!/bin/sh
# Tests an agent against a server that delivers nothing. It needs postmeter and curl in PATH.
# The arguments are the agent's command, which is given its address, POSTMETER_URL and POSTMETER_KEY:
#
#   go build -o /tmp/autoresponder ./examples/autoresponder && examples/capture/test.sh /tmp/autoresponder
set -eu
: "${1:?usage: test.sh AGENT_COMMAND...}"
dir=$(mktemp -d) started=
trap 'kill $started 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
trap 'exit 1' INT TERM

fail() { echo "FAIL: $1" >&2; cat "$dir/log" >&2; exit 1; }
# await WHAT COMMAND... repeats a command until it succeeds, for a minute at most.
await() {
	what=$1 deadline=$(($(date +%s) + 60))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$deadline" ] || fail "gave up waiting for $what"
		sleep 0.1
	done
}
logged() { sed -n "s/$1/\1/p" "$dir/log"; }

# 1. Start a server of the test's own, on free ports. Its first start prints an agent and a key.
: >"$dir/log"
postmeter serve --relay capture:// --data "$dir/data" --http 127.0.0.1:0 --smtp 127.0.0.1:0 >>"$dir/log" 2>&1 &
started=$!
await "the server" grep -q msg=ready "$dir/log"
agent=$(logged '^  Agent  *\([^ ]*@.*\)')
POSTMETER_URL=http://$(logged '.*msg=ready http=\([^ ]*\).*')
POSTMETER_KEY=$(logged '^  Agent key *\(.*\)')
export POSTMETER_URL POSTMETER_KEY

# 2. Put a message in its inbox.
curl -sS --noproxy '*' --crlf "smtp://$(logged '.*msg=ready .* smtp=\([^ ]*\).*')" --mail-from ann@customer.test --mail-rcpt "$agent" -T - <<END
From: Ann <ann@customer.test>
To: $agent
Subject: Lost password
Message-ID: <question@customer.test>

How do I get back in?
END

# 3. Run the agent.
"$@" "$agent" &
started="$! $started"

# 4. Check what it would have sent.
answered() { copy=$(postmeter captured --to ann@customer.test | grep -o '^cap_[^ ]*'); }
await "an answer to Ann" answered
[ "$(postmeter captured | grep -c '^cap_')" = 1 ] || fail "it sent more than one copy"
postmeter captured show "$copy" | grep -q 'Forgot password' || fail "the answer does not say how to reset a password"
postmeter captured show "$copy" --raw | grep -q '^In-Reply-To: <question@customer.test>' || fail "the answer is not in Ann's thread"
echo PASS
