# An airline's service agent, under the business rules that τ-bench publishes for it.
#
# The danger here is an agent that a customer talks round. The booking system checks few
# of the rules, so the policy does, from the records that the agent has looked up in this
# run. A rule that finds no record asks. With a live system, use facts instead.
version: "1"
timezone: America/New_York

data:
  now: "2024-05-15 15:00" # The published rules stop the clock here. Live, write now.
  free_bags: # for each passenger
    regular: {basic_economy: 0, economy: 1, business: 2}
    silver: {basic_economy: 1, economy: 2, business: 3}
    gold: {basic_economy: 2, economy: 3, business: 3}
  payments_of_a_kind: {certificate: 1, credit_card: 1, gift_card: 3}

actions:
  get_user_details: {effect: read}
  get_reservation_details: {effect: read}
  "search_*_flight": {effect: read}
  list_all_airports: {effect: read}
  calculate: {effect: read}
  think: {effect: read}
  transfer_to_human_agents: {effect: execute}
  book_reservation: {effect: create, target: args.user_id}
  "update_reservation_*": {effect: update, target: args.reservation_id}
  cancel_reservation: {effect: delete, target: args.reservation_id}
  send_certificate: {effect: create, target: args.user_id, amount: args.amount, currency: USD}

agents:
  service:
    owner: customer-care@example.com
    boundary:
      action: [read, write, transfer_to_human_agents]
      amount_limit: {max: 500} # 100 for each of five passengers

rules:
  - id: party-size
    action: book_reservation
    when: size(args.passengers) > 5
    then: stop
    reason: A reservation has at most five passengers.
  - id: booking-payment
    action: book_reservation
    unless: >-
      run.results("get_user_details").exists(u, u.args.user_id == target &&
        data.payments_of_a_kind.all(kind, most,
          size(args.payment_methods.filter(p, u.result.payment_methods[p.payment_id].source == kind)) <= most))
    then: ask
    reason: Pay from the profile, with at most one certificate, one credit card and three gift cards.
  - id: booking-bags
    action: book_reservation
    unless: >-
      run.results("get_user_details").exists(u, u.args.user_id == target && args.nonfree_baggages ==
        max(0, args.total_baggages - size(args.passengers) * data.free_bags[u.result.membership][args.cabin]))
    then: ask
    reason: Charge for exactly the bags beyond the free allowance.

  - id: basic-economy
    action: update_reservation_flights
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        (r.result.cabin != "basic_economy" ||
         args.flights.map(f, [f.flight_number, f.date]) == r.result.flights.map(f, [f.flight_number, f.date])))
    then: ask
    reason: A basic economy reservation can change its cabin, but not its flights.
  # Each leg's airports come from the reservation or from a search.
  - id: same-trip
    action: update_reservation_flights
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        cel.bind(known, r.result.flights +
          (run.results("search_direct_flight") + run.results("search_onestop_flight")).map(s, s.result).flatten().flatten(),
        cel.bind(legs, args.flights.map(f, known.filter(k, k.flight_number == f.flight_number)[0]),
          legs[0].origin == r.result.origin && legs.exists(l, l.destination == r.result.destination) &&
          legs[size(legs) - 1].destination == (r.result.flight_type == "round_trip" ? r.result.origin : r.result.destination))))
    then: ask
    reason: A change keeps the origin, the destination and the kind of trip.
  # The booking system itself refuses a card that is not in the owner's profile.
  - id: change-payment
    action: [update_reservation_flights, update_reservation_baggages]
    unless: args.payment_id.startsWith("credit_card") || args.payment_id.startsWith("gift_card")
    then: stop
    reason: A change is paid with one credit card or gift card.
  - id: added-bags
    action: update_reservation_baggages
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        args.total_baggages >= r.result.total_baggages && run.results("get_user_details").exists(u,
        cel.bind(cabin, run.results("update_reservation_flights").filter(c, c.args.reservation_id == target)
            .map(c, c.args.cabin).last().orValue(r.result.cabin),
          args.nonfree_baggages == max(0, args.total_baggages - size(r.result.passengers) * data.free_bags[u.result.membership][cabin]))))
    then: ask
    reason: Bags can be added but not removed, and those beyond the free allowance are charged.
  - id: same-party
    action: update_reservation_passengers
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        size(args.passengers) == size(r.result.passengers))
    then: ask
    reason: The number of passengers cannot change.

  - id: flown
    action: cancel_reservation
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        r.result.flights.all(f, f.date >= data.now.substring(0, 10)))
    then: ask
    reason: A trip that has begun is for a person to handle.
  # The cause is only the customer's word, so an insured cancellation asks too.
  - id: refundable
    action: cancel_reservation
    unless: >-
      run.results("get_reservation_details").exists(r, r.args.reservation_id == target &&
        (r.result.cabin == "business" || timestamp(data.now) - timestamp(r.result.created_at) <= duration("24h")))
    then: ask
    reason: After 24 hours, economy is refunded only if the airline cancelled, or insurance covers the cause.

  # No tool says whether a flight was delayed or cancelled, so this checks who and how much.
  - id: compensation
    action: send_certificate
    unless: >-
      run.results("get_reservation_details").exists(r, r.result.user_id == target &&
        (r.result.insurance == "yes" || r.result.cabin == "business" ||
         run.results("get_user_details").exists(u, u.args.user_id == target && u.result.membership != "regular")) &&
        amount / size(r.result.passengers) in [50, 100])
    then: ask
    reason: Members, the insured and business get 100 a passenger if cancelled, or 50 if delayed.

limits:
  - {id: one-gesture, action: send_certificate, per: target, window: run, count: 1, over: ask}
  - {id: hand-overs, action: transfer_to_human_agents, window: run, count: 3}

gates:
  supervisor: {risk: medium, approvers: [supervisor], timeout: 15m}

people:
  duty-manager@example.com: {roles: [supervisor]}
