// Genopenapi writes the API's OpenAPI document to the file that it is given.
package main

import (
	"log"
	"os"

	"github.com/runtime-os/runtimeos/internal/inbound/api"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genopenapi FILE")
	}
	document, err := api.OpenAPI()
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], document, 0o644); err != nil {
		log.Fatal(err)
	}
}
