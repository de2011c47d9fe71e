# The tests start their own brokers, on loopback.
debian mosquitto
