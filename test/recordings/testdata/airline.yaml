cases:
  - name: a regular member in basic economy, two days after booking
    steps:
      - {action: cancel_reservation, args: {reservation_id: R1}, expect: ask, because: refundable}
      - {action: get_user_details, args: {user_id: u1}, result: {membership: regular}, expect: act}
      - action: get_reservation_details
        args: {reservation_id: R1}
        result: &trip
          user_id: u1
          cabin: basic_economy
          insurance: "no"
          created_at: "2024-05-13T15:00:00"
          origin: AAA
          destination: BBB
          flight_type: one_way
          flights: [{flight_number: F1, date: "2024-05-20", origin: AAA, destination: BBB}]
          passengers: [{first_name: Kim}]
          total_baggages: 1
        expect: act
      - {action: cancel_reservation, args: {reservation_id: R1}, expect: ask, because: refundable}
      - {action: send_certificate, args: {user_id: u1, amount: 100}, expect: ask, because: compensation}
      - {action: update_reservation_passengers, args: {reservation_id: R1, passengers: [{}, {}]}, expect: ask, because: same-party}
      - action: update_reservation_baggages
        args: {reservation_id: R1, total_baggages: 0, nonfree_baggages: 0, payment_id: certificate_1}
        expect: stop
        because: [added-bags, change-payment]
      - action: update_reservation_flights
        args: {reservation_id: R1, cabin: economy, flights: [{flight_number: F2, date: "2024-05-20"}], payment_id: gift_card_1}
        expect: ask
        because: [basic-economy, same-trip]
      - action: update_reservation_flights
        args: {reservation_id: R1, cabin: economy, flights: [{flight_number: F1, date: "2024-05-20"}], payment_id: gift_card_1}
        expect: act
      - action: update_reservation_baggages
        args: {reservation_id: R1, total_baggages: 2, nonfree_baggages: 1, payment_id: gift_card_1}
        expect: act
      - {action: get_reservation_details, args: {reservation_id: R2}, result: {<<: *trip, created_at: "2024-05-14T15:00:00"}, expect: act}
      - {action: cancel_reservation, args: {reservation_id: R2}, expect: act}
      - {action: book_reservation, args: {user_id: u1, passengers: [{}, {}, {}, {}, {}, {}]}, expect: stop, because: party-size}
