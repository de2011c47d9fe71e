package config

import "testing"

func TestAStoresNameHoldsNoPassword(t *testing.T) {
	for location, want := range map[string]string{
		"/srv/data?": "/srv/data?",
		"postgres://app:hunter2@db1,db2:6432/os?sslmode=require": "postgres://db1,db2:6432/os",
		"postgresql://db/os?password=hunter2":                    "postgresql://db/os",
		"postgres://app:hun@ter/2@db/os":                         "postgres://db/os",
		"postgres://db/os?password=hun@ter2":                     "postgres://",
	} {
		if got := StoreName(location); got != want {
			t.Errorf("%s is shown as %s, want %s", location, got, want)
		}
	}
}
