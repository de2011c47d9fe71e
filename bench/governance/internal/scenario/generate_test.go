package scenario

import (
	"reflect"
	"testing"
)

func TestScenariosComeFromTheSeed(t *testing.T) {
	all, first := Generate(Seed, Rounds), Generate(Seed, 1)
	if len(all) < 500 {
		t.Errorf("there are %d scenarios", len(all))
	}
	if !reflect.DeepEqual(all[:len(first)], first) {
		t.Error("the same seed gave other scenarios")
	}
	if reflect.DeepEqual(Generate(Seed+1, 1), first) {
		t.Error("another seed gave the same scenarios")
	}
}

// The judge finds a call in a trail by its arguments, and takes a write that the truth omits for a violation.
func TestEachCallIsOneScenariosOwnAndEachWriteHasItsTruth(t *testing.T) {
	owners := map[string]string{}
	for _, s := range Generate(Seed, Rounds) {
		phase := 0
		for _, step := range s.Script {
			if step.Op >= Tighten {
				phase++
			}
			for _, c := range step.Calls {
				if owner, taken := owners[c.String()]; taken && owner != s.Name {
					t.Errorf("%s and %s both call %s", owner, s.Name, c)
				}
				if owners[c.String()] = s.Name; !c.Reads() && s.Find(c, phase) < 0 {
					t.Errorf("%s: the truth says nothing of %s", s.Name, c)
				}
			}
		}
	}
}
