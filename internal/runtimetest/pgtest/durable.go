package pgtest

import "errors"

// Durable starts a server that syncs every commit, for a benchmark, and returns the
// URL of each of its empty databases.
func Durable(databases ...string) (urls []string, stop func() error, err error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, nil, err
	}
	s, err := newServer(bin)
	if err != nil {
		return nil, nil, err
	}
	err = s.create()
	for _, name := range databases {
		if err == nil {
			err = s.exec("CREATE DATABASE " + name + " OWNER " + owner)
		}
		urls = append(urls, databaseURL(name, s.address))
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.remove())
	}
	return urls, s.remove, nil
}
