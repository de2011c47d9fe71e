# The tests start their own servers. Debian keeps the programs in /usr/lib/postgresql.
debian postgresql
