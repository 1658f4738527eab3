package erasure

import "encoding/json"

// withoutPerson empties the name and the metadata of a copy of the erased contact, in which the address has been
// replaced. It returns any other JSON as it is.
func (j *job) withoutPerson(document []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(document, &members) != nil || members["display_name"] == nil || string(members["address"]) != `"`+j.result.Replacement+`"` {
		return document
	}
	members["display_name"], members["metadata"] = json.RawMessage(`""`), json.RawMessage(`{}`)
	document, _ = json.Marshal(members) // it has just been read
	return document
}

// redactAnswer is for what an idempotency key has kept.
func (j *job) redactAnswer(answer []byte) []byte { return j.withoutPerson(j.redactJSON(answer)) }
