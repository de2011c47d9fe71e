package config

import (
	"slices"
	"testing"
)

func TestAHeaderThatRepliesRepeatIsNoSecret(t *testing.T) {
	got := secretsOf(Upstream{Headers: map[string]string{
		"Accept": "application/json", "Api-Version": "2024-06-20", "X-Tenant-Id": "northwind",
		"X-Account-Key": "first-secret", "X-Unheard-Of": "other-secret!",
	}})
	if want := []string{"other-secret!", "first-secret"}; !slices.Equal(got, want) {
		t.Fatalf("the secrets are %q, want %q", got, want)
	}
}
