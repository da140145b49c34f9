# What the gateway relies on in the services. See docs/extend/contracts.md.
calls:
  # ---- catalog
  - of: catalog.v1.GetProducts
    sends: {skus: [$tea, $new_code]}
    reads:
      products:
        - &tea
          sku: $tea
          name: Sample
          name_bn: নমুনা
          category: &category {slug: contracts, name: Contracts, name_bn: চুক্তি}
          description: Black.
          description_bn: কালো।
          picture: tea
        - sku: ""
  - of: catalog.v1.SearchProducts
    sends:
      searches: [{category: contracts, sort: SORT_NEWEST}, {page_size: 1}]
    reads:
      pages: [{products: [*tea]}, {next_cursor: <any>}]
  - of: catalog.v1.ListCategories
    reads: {categories: [*category]}
  - of: catalog.v1.ListSkuTwins
    reads: {}
  - of: catalog.v1.BeginEdit
    sends: {idempotency_key: $new_id, items: [{sku: $tea}]}
    reads: {edit: <any>, targets: [{sku: $tea, exists: true}]}
  - of: catalog.v1.PutProducts
    sends: {changes: [{sku: $tea, name: Sample}]}
    reads: {created: [false]}
  - of: catalog.v1.PutProducts
    sends: {changes: [{sku: $tea, name: Mine, expected: {name: Older}}]}
    refused: edit-conflict
  - of: catalog.v1.ListChanges
    reads: &first_changes {cursor: <any>, subjects: ["*"]}

  # ---- pricing
  - of: pricing.v1.GetPrices
    sends: {skus: [$tea, $new_code]}
    reads: {prices: [{price_minor: 500_00}, {price_minor: null}]}
  - of: pricing.v1.PreviewQuotes
    sends:
      baskets:
        - {lines: [{sku: $tea, quantity: 2}, {sku: $rice, quantity: 1}], coupon: $coupon}
        - {lines: [{sku: $tea, quantity: 1}], coupon: NO-SUCH}
    reads:
      results:
        - quote:
            unit_prices_minor: [500_00, 200_00]
            <<: &amounts
              subtotal_minor: 1200_00
              discount_minor: 120_00
              vat_minor: 108_00
              delivery_minor: 60_00
              total_minor: 1248_00
        - refusal: {cause: unknown-coupon, message: <any>}
  - of: pricing.v1.ListChanges
    reads: *first_changes
  - of: pricing.v1.ListCurrencies
    reads: {currencies: [{code: USD, rate_minor: <any>}]}
  - of: pricing.v1.SetPrices
    sends: {changes: [{sku: $tea, price_minor: 500_00}]}
  - of: pricing.v1.SetPrices
    sends: {changes: [{sku: $tea, price_minor: 400_00, expected_minor: 300_00}]}
    refused: edit-conflict
  - of: pricing.v1.PutCoupon
    sends:
      coupon: &coupon
        {code: $new_code, amount_off_minor: 50_00, min_subtotal_minor: 300_00, max_uses: 5, active: true}
    reads: {coupon: *coupon, created: true}
  - of: pricing.v1.ListCoupons
    given: [$paid_order]
    sends: {cursor: PACT}
    reads: {coupons: [{code: <any>, percent_off: 10, max_uses: null, uses: <any>}]}

  # ---- inventory
  - of: inventory.v1.SetStock
    sends: {changes: [{sku: $rice, available: 77}]}
  - of: inventory.v1.SetStock
    sends: {changes: [{sku: $rice, available: 5}], edit: 1} # older than the edit that made it
  - of: inventory.v1.ListChanges
    reads: *first_changes
  - of: inventory.v1.GetStock
    sends: {skus: [$rice, $new_code]}
    reads: {stock: [{available: 77, last_edit: <any>}, {available: 0}]}

  # ---- order
  - of: order.v1.GetOrders
    sends:
      refs:
        - {order_id: $paid_order, customer_id: $guest}
        - {order_id: $rejected_order, staff: true}
        - {order_id: $refunded_order, staff: true}
        - {order_id: $paid_order, customer_id: $new_id}
    reads:
      orders:
        - &order
          id: $paid_order
          customer_id: $guest
          status: paid
          lines: [{sku: $tea, quantity: 2, unit_price_minor: 500_00}]
          amounts: *amounts
          coupon: $coupon
          email: rina@example.com
          address: Road 5, Dhaka
          placed_at: <any>
        - {status: rejected, rejection: {cause: card-declined, message: <any>}}
        - {status: cancelled, refunded: true}
        - {id: ""}
  - of: order.v1.ListOrders
    sends: {histories: [{customer_id: $guest}]}
    reads: {pages: [{orders: [*order], next_cursor: ""}]}
  - of: order.v1.ListAllOrders
    sends: {status: paid}
    reads: {page: {orders: [*order]}}
  - of: order.v1.PlaceOrders
    sends:
      orders:
        - &new
          customer_id: $guest
          idempotency_key: first
          lines: [{sku: $tea, quantity: 1}]
          email: rina@example.com
          address: Road 5, Dhaka
          card: tok_ok
          language: en
    reads: {placements: [{order: {id: <placed>, customer_id: $guest, status: <any>}}]}
  - of: order.v1.PlaceOrders
    sends: {orders: [{<<: *new, address: Elsewhere}]}
    reads: {placements: [{refusal: {cause: key-reused, message: <any>}}]}
  - of: order.v1.FindOrder
    sends: {customer_id: $guest, idempotency_key: first}
    reads: {order: {id: $placed, status: paid}}
    eventually: true
  - of: order.v1.FenceKey
    sends: {customer_id: $guest, idempotency_key: first}
    reads: {order: {id: $placed}}
  - of: order.v1.FenceKey
    sends: {customer_id: $guest, idempotency_key: late}
    reads: {order: null}
  - of: order.v1.PlaceOrders
    sends: {orders: [{<<: *new, idempotency_key: late}]}
    reads: {placements: [{refusal: {cause: key-fenced}}]}
  - of: order.v1.ShipOrder
    sends: {order_id: $placed}
    reads: {order: {id: $placed, status: shipped}}
  - of: order.v1.CancelOrder
    sends: {ref: {order_id: $paid_order, customer_id: $guest}}
    reads: {order: {<<: *order, status: cancelled}}
  - of: catalog.v1.GetBoughtTogether
    sends: {skus: [$rice]}
    reads: {companions: [{skus: [$tea]}]}
    eventually: true

  # ---- review
  - of: review.v1.PutReview
    sends: {sku: $tea, customer_id: $guest, author: Rina, rating: 4, text: Strong.}
    reads:
      created: true
      review: &review {id: <review>, sku: $tea, author: Rina, rating: 4, text: Strong., written_at: <any>}
  - of: review.v1.ListReviews
    sends: {queries: [{sku: $tea}]}
    reads:
      pages: [{reviews: [{<<: *review, verified: true}], count: 1, average_rating: 4, next_cursor: ""}]
    eventually: true
  - of: review.v1.ModerateReview
    sends: {review_id: $review, hidden: true}
    reads: {review: {<<: *review, hidden: true}}
  - of: review.v1.ListChanges
    reads: *first_changes
  - of: review.v1.ListAllReviews
    reads: {reviews: [{<<: *review, hidden: true}]}

  # ---- notification
  - of: notification.v1.ListMessages
    sends: {customer_id: $guest}
    reads:
      messages:
        - {id: <message>, order_id: $placed, subject: <any>, body: <any>, created_at: <any>, read: false}
    eventually: true
  - of: notification.v1.MarkRead
    sends: {customer_id: $guest, message_ids: [$message]}
  - of: notification.v1.ListMessages
    sends: {customer_id: $guest}
    reads: {messages: [{id: $message, read: true}]}

  # ---- account
  - of: account.v1.SignUp
    sends: {email: $new_email, password: a long enough password, name: Mita}
    reads: {account: {id: <any>, email: $new_email, name: Mita, staff: false, password_set_at: <any>}}
  - of: account.v1.SignIn
    sends: {email: $staff_email, password: $staff_password}
    reads: {account: {id: <any>, email: $staff_email, name: <any>, staff: true}}
  - of: account.v1.SignIn
    sends: {email: $new_email, password: not the right password}
    refused: wrong-credentials
  - of: account.v1.RequestPasswordReset
    sends: {email: $new_email, language: en}
  - of: account.v1.CheckReset
    sends: {token: $reset_token, password: another long password}
    reads: {account_id: $account}
  - of: account.v1.ResetPassword
    sends: {token: $reset_token, password: another long password}
    reads: {account: {id: $account, email: $email, name: Rina, staff: false}}
  - of: account.v1.SaveAddress
    sends: {account_id: $account, text: Sylhet}
    reads: {address: {id: <address>, text: Sylhet}}
  - of: account.v1.ListAddresses
    sends: {account_id: $account}
    reads: {addresses: [{id: $address, text: Sylhet}]}
  - of: account.v1.DeleteAddress
    sends: {account_id: $account, address_id: $address}
  - of: order.v1.AdoptOrders
    sends: {guest_id: $guest, customer_id: $account}
    reads: {more: false}
