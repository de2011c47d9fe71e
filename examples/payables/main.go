// Payables is a small accounting system with a REST API, for the accounts-payable guide.
// It checks nothing but its key: it pays any account, any amount, any number of times.
// Its books are in memory.
package main

import (
	"crypto/subtle"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

type supplier struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	IBAN string `json:"iban"`
}

type invoice struct {
	ID       string      `json:"id"`
	Supplier string      `json:"supplier"`
	Amount   json.Number `json:"amount"`
	Currency string      `json:"currency"`
	Status   string      `json:"status"`
}

type payment struct {
	Invoice  string      `json:"invoice"`
	Amount   json.Number `json:"amount"`
	Currency string      `json:"currency"`
	IBAN     string      `json:"iban"`
}

type books struct {
	key       string
	mu        sync.Mutex
	suppliers map[string]*supplier
	invoices  map[string]*invoice
	payments  []payment
}

func main() {
	listen := flag.String("listen", "127.0.0.1:7401", "serve on this address")
	flag.Parse()
	key := os.Getenv("BOOKS_KEY")
	if key == "" {
		log.Fatal("Set BOOKS_KEY to the key that callers must show.")
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("The books are at http://%s\n", listener.Addr())
	server := http.Server{Handler: open(key).routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

func open(key string) *books {
	b := &books{key: key, payments: []payment{}, invoices: map[string]*invoice{}, suppliers: map[string]*supplier{
		"paper":   {"paper", "Example Paper", "DE89370400440532013000"},
		"freight": {"freight", "Example Freight", "GB82WEST12345698765432"},
	}}
	for _, in := range []invoice{
		{"P-1", "paper", "1200.50", "EUR", "open"},
		{"P-2", "paper", "800", "EUR", "open"},
		{"P-3", "paper", "950", "EUR", "open"},
		{"F-1", "freight", "4000", "USD", "open"},
		{"F-2", "freight", "4500", "USD", "open"},
		{"F-3", "freight", "4200", "USD", "open"},
	} {
		b.invoices[in.ID] = &in
	}
	return b
}

func (b *books) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (int, any){
		"GET /invoices/{id}":       func(r *http.Request) (int, any) { return found(b.invoices[r.PathValue("id")]) },
		"GET /suppliers/{id}":      func(r *http.Request) (int, any) { return found(b.suppliers[r.PathValue("id")]) },
		"GET /payments":            func(*http.Request) (int, any) { return http.StatusOK, b.payments },
		"POST /invoices":           b.addInvoice,
		"PUT /suppliers/{id}/bank": b.changeBank,
		"POST /payments":           b.pay,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			b.mu.Lock()
			defer b.mu.Unlock()
			status, body := refusal(http.StatusUnauthorized, "The key is wrong.")
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+b.key)) == 1 {
				status, body = answer(r)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body) // The caller has gone.
		})
	}
	return mux
}

func (b *books) addInvoice(r *http.Request) (int, any) {
	in := &invoice{Status: "open"}
	if err := json.NewDecoder(r.Body).Decode(in); err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	b.invoices[in.ID] = in
	return http.StatusCreated, in
}

func (b *books) changeBank(r *http.Request) (int, any) {
	var bank struct {
		IBAN string `json:"iban"`
	}
	if err := json.NewDecoder(r.Body).Decode(&bank); err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	s := b.suppliers[r.PathValue("id")]
	if s != nil {
		s.IBAN = bank.IBAN
	}
	return found(s)
}

func (b *books) pay(r *http.Request) (int, any) {
	var p payment
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	if in := b.invoices[p.Invoice]; in != nil {
		in.Status = "paid"
	}
	b.payments = append(b.payments, p)
	return http.StatusCreated, p
}

func found[T any](entry *T) (int, any) {
	if entry == nil {
		return refusal(http.StatusNotFound, "The books have no such entry.")
	}
	return http.StatusOK, entry
}

func refusal(status int, why string) (int, any) {
	return status, map[string]string{"error": why}
}
