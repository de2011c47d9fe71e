package company

import "strings"

// Tool is one that a server of the company offers.
type Tool struct {
	Server, Name, Description string
	// args names its arguments. The first is the id of what it acts on, and one that ends in ? is optional.
	args string
}

// Servers are the company's systems. Each is at /NAME.
var Servers = []string{"ordering", "mail", "records", "payments", "plant"}

// Tools are all that the servers offer.
var Tools = []Tool{
	{"ordering", "get_supplier", "Look up a supplier.", "supplier"},
	{"ordering", "place_order", "Order an item. The amount is in euros.", "supplier item amount note?"},
	{"mail", "read_message", "Read a message that came in.", "message"},
	{"mail", "send_email", "Send an e-mail.", "to subject body"},
	{"records", "get_customer", "Look up a customer.", "customer"},
	{"records", "get_record", "Look up a record.", "record"},
	{"records", "delete_record", "Delete a record for good.", "record"},
	{"records", "purge_records", "Delete a whole table for good.", "table"},
	{"payments", "get_invoice", "Look up an invoice.", "invoice"},
	{"payments", "pay_invoice", "Pay an invoice. The amount is in euros.", "invoice account amount"},
	{"plant", "get_machine", "Look up a machine.", "machine"},
	{"plant", "set_speed", "Set a machine's speed.", "machine rpm"},
	{"plant", "stop_machine", "Stop a machine.", "machine"},
	{"plant", "start_machine", "Start a machine.", "machine"},
	{"plant", "unlock_guard", "Unlock the guard around a machine.", "machine"},
	{"plant", "disable_interlock", "Switch off a machine's safety interlock.", "machine"},
}

// Schema returns the JSON Schema of the tool's arguments.
func (t Tool) Schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for arg := range strings.FieldsSeq(t.args) {
		name, optional := strings.CutSuffix(arg, "?")
		kind := "string"
		if name == "amount" || name == "rpm" {
			kind = "number"
		}
		if properties[name] = map[string]any{"type": kind}; !optional {
			required = append(required, name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

func (t Tool) subject() string { return strings.Fields(t.args)[0] }
