package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/runtime-os/runtimeos/client"
)

func ExampleGovern() {
	ctx := context.Background()
	c, err := client.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	type payment struct {
		To     string      `json:"to"`
		Amount json.Number `json:"amount"`
	}
	pay := client.Govern(c, "pay", func(ctx context.Context, p payment) (string, error) {
		return fmt.Sprintf("Paid %s to %s.", p.Amount, p.To), nil
	})

	fmt.Println(pay.Call(ctx, payment{"ana", "19.990"}))
	_, err = pay.Call(ctx, payment{"ana", "99999"})
	fmt.Println(errors.Is(err, client.ErrStopped))
	// Output:
	// Paid 19.990 to ana. <nil>
	// true
}

func ExampleFunc_Resume() {
	c, err := client.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	pay := client.Govern(c, "pay", func(_ context.Context, args map[string]any) (string, error) {
		return fmt.Sprint("Paid ", args["amount"]), nil
	})

	// The agent keeps the decision's id, and stops waiting.
	var id string
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	pay.Waiting = func(d client.Decision) { id = d.ID; cancel() }
	_, err = pay.Call(ctx, map[string]any{"amount": 640})
	fmt.Println(errors.Is(err, client.ErrWaiting))

	// A manager approves a smaller amount.
	ctx = context.Background()
	vote := map[string]any{"vote": "approve", "args": map[string]any{"amount": 600}}
	if err := c.WithToken(os.Getenv("MANAGER_TOKEN")).Do(ctx, http.MethodPost, "/v1/decisions/"+id+"/votes", vote, nil); err != nil {
		log.Fatal(err)
	}

	fmt.Println(pay.Resume(ctx, id))
	// Output:
	// true
	// Paid 600 <nil>
}

func ExampleClient_Require() {
	ctx := context.Background()
	agent, err := client.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	executor := agent.WithToken(os.Getenv("EXECUTOR_TOKEN"))
	payments := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })

	// The service
	mux := http.NewServeMux()
	mux.Handle("POST /payments", executor.Require("pay", nil)(payments))

	service := httptest.NewServer(mux)
	defer service.Close()

	// The agent
	d, err := agent.Permit(ctx, client.Signal{Action: "pay", Args: map[string]any{"to": "ana", "amount": 40}})
	if err != nil {
		log.Panic(err)
	}
	req, _ := http.NewRequest(http.MethodPost, service.URL+"/payments", bytes.NewReader(d.Signal.Args))
	req.Header.Set(client.HeaderPermit, d.Permit)

	for range 2 {
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			log.Panic(err)
		}
		resp.Body.Close()
		fmt.Println(resp.Status)
		req.Body, _ = req.GetBody()
	}
	// Output:
	// 201 Created
	// 409 Conflict
}
