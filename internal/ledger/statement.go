package ledger

import "fmt"

// statement cannot pass for a checkpoint, whose second line is a number.
func statement(topic string, object []byte) []byte {
	return fmt.Appendf(nil, "runtimeos statement\non %s\n%s\n", topic, object)
}

// State signs a JSON text on a topic.
func (s *Signer) State(topic string, text []byte) (signature string, err error) {
	return s.attest(statement(topic, text))
}

// States reports whether a key made a signature with State.
func States(key, topic string, text []byte, signature string) bool {
	verifier, err := newVerifier(key)
	return err == nil && attests(verifier, statement(topic, text), signature)
}
