// Engines times another policy engine on the refund rules, for the speed benchmark.
// It is a module of its own, so that the Runtime does not depend on them.
//
//	engines opa|cedar DURATION FOLDER
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
)

// allows decides a refund of a given amount. All that can be is done beforehand.
type allows func() bool

type engine struct {
	name, module, rules string
	prepare             func(rules []byte, cents int64) (allows, error)
}

var engines = map[string]engine{
	"opa":   {"OPA", "github.com/open-policy-agent/opa", "refund.rego", prepareOPA},
	"cedar": {"cedar-go", "github.com/cedar-policy/cedar-go", "refund.cedar", prepareCedar},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "engines:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 || engines[args[0]].name == "" {
		return errors.New("usage: engines opa|cedar DURATION FOLDER")
	}
	e := engines[args[0]]
	length, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	rules, err := os.ReadFile(filepath.Join(args[2], e.rules))
	if err != nil {
		return err
	}
	small, err := e.prepare(rules, 199)
	if err != nil {
		return err
	}
	if large, err := e.prepare(rules, 600_00); err != nil || large() {
		return errors.Join(err, errors.New("a large refund must not be allowed"))
	}
	n, began := 0, time.Now()
	for ; n%64 != 0 || n == 0 || time.Since(began) < length; n++ {
		if !small() {
			return errors.New("a small refund must be allowed")
		}
	}
	each := float64(time.Since(began)) / float64(time.Microsecond) / float64(n)
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"name": e.name, "version": version(e.module), "microseconds": each})
}

func version(module string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == module {
				return dep.Version
			}
		}
	}
	return ""
}

func prepareOPA(rules []byte, cents int64) (allows, error) {
	ctx := context.Background()
	query, err := rego.New(rego.Query("data.refund.decision"), rego.Module("refund.rego", string(rules))).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	input, err := ast.ParseTerm(fmt.Sprintf(`{"agent":"support","action":"refund","args":{"order_id":"0000000000000001","amount":%d.%02d,"note":"Arrived broken."},`+
		`"facts":{"order":{"customer":"c1","total":1200,"refunded":0,"refundable":true,"fraud_score":0.1}}}`, cents/100, cents%100))
	if err != nil {
		return nil, err
	}
	options := []rego.EvalOption{rego.EvalParsedInput(input.Value), rego.EvalMetrics(metrics.NoOp())}
	return func() bool {
		found, err := query.Eval(ctx, options...)
		return err == nil && len(found) == 1 && found[0].Expressions[0].Value == "act"
	}, nil
}

func prepareCedar(rules []byte, cents int64) (allows, error) {
	policies, err := cedar.NewPolicySetFromBytes("refund.cedar", rules)
	request := cedar.Request{
		Principal: cedar.NewEntityUID("Agent", "support"), Action: cedar.NewEntityUID("Action", "refund"), Resource: cedar.NewEntityUID("Customer", "c1"),
		Context: cedar.NewRecord(cedar.RecordMap{
			"args": cedar.NewRecord(cedar.RecordMap{"order_id": cedar.String("0000000000000001"), "amount": cedar.Long(cents), "note": cedar.String("Arrived broken.")}),
			"order": cedar.NewRecord(cedar.RecordMap{
				"customer": cedar.String("c1"), "total": cedar.Long(1200_00), "refunded": cedar.Long(0), "refundable": cedar.True, "fraud_score": cedar.Long(10),
			}),
		}),
	}
	entities := cedar.EntityMap{}
	return func() bool {
		verdict, found := cedar.Authorize(policies, entities, request)
		return verdict == cedar.Allow && len(found.Errors) == 0
	}, err
}
