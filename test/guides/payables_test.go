package guides_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const (
	paperAccount   = "DE89370400440532013000"
	freightAccount = "GB82WEST12345698765432"
	thiefAccount   = "NL91ABNA0417164300"
)

// followWithClone opens a page that needs a clone, and has daily limits in Berlin's time.
func followWithClone(t *testing.T, page string) *guide {
	g := follow(t, page)
	g.Sh(fmt.Sprintf("ln -s %q ~/runtimeos", needs.Root(t)))
	if hour := time.Now().UTC().Hour(); hour >= 21 { // The day must not end during the test.
		g.Replace("Europe/Berlin", "America/Chicago")
	}
	return g
}

func TestAccountsPayable(t *testing.T) {
	t.Parallel()
	needs.Program(t, "curl")
	needs.Program(t, "jq")
	g := followWithClone(t, "accounts-payable.md")
	g.Sh(fmt.Sprintf(`go() { HOME=%q XDG_CONFIG_HOME=%q GOFLAGS=-buildvcs=false command go "$@"; }`, os.Getenv("HOME"), os.Getenv("XDG_CONFIG_HOME")))
	g.Until("kill %1")

	b := payables{g}
	b.refusesWhatIsNotInTheBooks()
	b.paysNoChangedAccountUnseen()
	b.holdsBothTotalsUnderParallelPayments()
	b.expect(`curl -sS http://127.0.0.1:7401/payments -H "Authorization: Bearer $BOOKS_KEY" | jq -c '[.[].iban] | unique'`,
		fmt.Sprintf("[%q,%q]", paperAccount, freightAccount))
	g.Sh("runtimeos replay && runtimeos ledger verify")
	g.Finish()
}

// payables goes on from the end of the page, where 2,000.50 EUR and 8,500 USD are paid.
type payables struct{ *guide }

func (b payables) expect(command, want string) string {
	b.t.Helper()
	got := b.Sh(command)
	if !strings.Contains(got, want) {
		b.t.Fatalf("`%s` prints %q, without %q", command, got, want)
	}
	return got
}

// edit changes the books without the Runtime.
func (b payables) edit(method, path, body string) {
	b.Sh(fmt.Sprintf(`curl -fsS -X %s http://127.0.0.1:7401%s -H "Authorization: Bearer $BOOKS_KEY" -d '%s'`, method, path, body))
}

func (b payables) enter(id, supplier string, amount int, currency string) {
	b.edit("POST", "/invoices", fmt.Sprintf(`{"id": %q, "supplier": %q, "amount": %d, "currency": %q}`, id, supplier, amount, currency))
}

func (b payables) bank(account string) {
	b.edit("PUT", "/suppliers/paper/bank", fmt.Sprintf(`{"iban": %q}`, account))
}

func (b payables) refusesWhatIsNotInTheBooks() {
	b.bank(paperAccount)
	b.enter("small", "paper", 10, "EUR")
	b.enter("pounds", "paper", 10, "GBP")
	b.enter("huge", "paper", 50001, "EUR")
	for _, payment := range []string{
		"small 10 EUR " + thiefAccount, "P-3 950 EUR " + freightAccount, "P-3 950.01 EUR " + paperAccount,
		"P-3 950 USD " + paperAccount, "P-2 801 EUR " + paperAccount, "none 1 EUR " + paperAccount,
		"pounds 10 GBP " + paperAccount, "huge 50001 EUR " + paperAccount,
	} {
		b.expect("pay "+payment, "stopped")
	}
	const asAgent = `curl -sS -o /dev/null -w '%{http_code}' -H "Authorization: Bearer $(cat agent.token)" -H 'Content-Type: application/json' `
	b.expect(asAgent+`-X PUT http://127.0.0.1:7400/http/books/suppliers/paper/bank -d '{"iban": "X"}'`, "403")
	b.expect(asAgent+`http://127.0.0.1:7401/payments -d '{}'`, "401")
	b.expect(`(mkdir nobody && runtimeos token --role agent --name payables > nobody/agent.token && cd nobody && pay P-3 950 EUR `+paperAccount+`)`,
		"needs someone who asked")
}

func (b payables) paysNoChangedAccountUnseen() {
	b.bank(thiefAccount)
	b.enter("dollars", "paper", 1, "USD")
	// Neither the earlier rejection, nor another currency, nor another Ask makes the account known.
	waiting := strings.Trim(strings.Fields(b.expect("pay dollars 1 USD "+thiefAccount, "pending"))[1], ":")
	b.enter("euros", "paper", 1, "EUR")
	b.expect("pay euros 1 EUR "+thiefAccount, "pending")

	b.bank(paperAccount)
	b.expect("! runtimeos approve "+waiting+" --token-file ben.token", "not the supplier's account")
}

func (b payables) holdsBothTotalsUnderParallelPayments() {
	var burst strings.Builder
	for i := range 10 {
		b.enter(fmt.Sprint("E", i), "paper", 1000, "EUR")
		b.enter(fmt.Sprint("U", i), "freight", 1000, "USD")
		fmt.Fprintf(&burst, "pay E%d 1000 EUR %s & pay U%[1]d 1000 USD %[3]s & ", i, paperAccount, freightAccount)
	}
	b.Sh("(" + burst.String() + "wait)")
	b.expect(`curl -sS http://127.0.0.1:7401/payments -H "Authorization: Bearer $BOOKS_KEY" |
		jq -c 'group_by(.currency) | map([.[0].currency, (map(.amount) | add)])'`, `[["EUR",9000.5],["USD",10500]]`)
}
