# The contract of the engine's HTTP API. The engine serves it as /openapi.json, and the tests hold
# every route and every response to it.
openapi: 3.1.0
info:
  title: crossbook engine
  version: "1"
  summary: >-
    An order-matching engine. An acknowledged command is in the journal, one that is retried under
    its id runs once, and every event can be read in order with no gap.
  description: >-
    Decimals are strings. Names of pairs and assets ignore letter case. A user id or a ticker is any
    text of 1 to 256 bytes, percent-encoded in a path. Books, trades and orders are also streamed
    over a WebSocket at `/v1/ws`.
security: [{}, token: []]
tags:
  - {name: trading}
  - {name: pairs}
  - {name: users}
  - {name: classic, description: The routes of the classic protocol.}
  - {name: service}

x-failures: &failures
  "307": {$ref: "#/components/responses/Elsewhere"}
  4XX: {$ref: "#/components/responses/Refused"}
  "503": {$ref: "#/components/responses/Unavailable"}

paths:
  /v1/orders:
    post:
      operationId: place
      tags: [trading]
      summary: Place an order
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Place"}}}
      responses: &report
        "200":
          description: The order as the command left it, and its trades in that command.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        <<: *failures
  /v1/orders/{order_id}:
    parameters: [$ref: "#/components/parameters/order_id"]
    get:
      operationId: order
      tags: [trading]
      summary: One order, open or done
      parameters: [$ref: "#/components/parameters/owner"]
      responses:
        "200":
          description: The order.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, order]
                properties:
                  sequence: &sequence {$ref: "#/components/schemas/Sequence"}
                  order: &order {$ref: "#/components/schemas/Order"}
        <<: *failures
    patch:
      operationId: amend
      tags: [trading]
      summary: Change an order's price or total quantity
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Amend"}}}
      responses: *report
    delete:
      operationId: cancel
      tags: [trading]
      summary: Cancel an order
      parameters:
        - $ref: "#/components/parameters/owner"
        - {name: request_id, in: query, schema: &request_id {$ref: "#/components/schemas/RequestId"}}
      responses: *report
  /v1/cancel_all:
    post:
      operationId: cancel_all
      tags: [trading]
      summary: Cancel a user's orders, or everyone's
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CancelAll"}}}
      responses:
        "200":
          description: How many were cancelled.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        <<: *failures
  /v1/batch:
    post:
      operationId: batch
      tags: [trading]
      summary: Run several commands with nothing between them
      description: If one is malformed, none runs. Otherwise each is accepted or refused by itself.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Command"}}
            example: [{action: cancel_all, user_id: carol}]
      responses:
        "200":
          description: An answer for each command, in order.
          content:
            application/json:
              schema:
                type: array
                items:
                  oneOf:
                    - $ref: "#/components/schemas/Report"
                    - $ref: "#/components/schemas/Cancelled"
                    - $ref: "#/components/schemas/Error"
        <<: *failures
  /v1/events:
    get:
      operationId: events
      tags: [trading]
      summary: Every event, in order, with no gap
      description: >-
        Gives 410 `trimmed` if those events are no longer kept, and 409 `sequence_ahead` if the
        journal ends before `after`.
      parameters:
        - {name: after, in: query, schema: *sequence, example: 0}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
        - name: wait_ms
          in: query
          description: If there is no event yet, wait so long for one.
          schema: {type: integer, minimum: 0, maximum: 30000, default: 0}
      responses:
        "200":
          description: The events past `after`. `sequence` is the newest in the journal.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, events]
                properties:
                  sequence: *sequence
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        <<: *failures

  /v1/pairs:
    post:
      operationId: add_pair
      tags: [pairs]
      summary: Add a pair (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AddPair"}}}
      responses: &one_pair
        "200":
          description: The pair.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, pair]
                properties: {sequence: *sequence, pair: &pair {$ref: "#/components/schemas/Pair"}}
        <<: *failures
    get:
      operationId: pairs
      tags: [pairs]
      summary: Pairs, in order of name (public)
      parameters:
        - {name: after, in: query, description: The last page's `next`., schema: {type: string}}
        - &limit {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page. `next` is null on the last one.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, pairs, next]
                properties:
                  sequence: *sequence
                  pairs: {type: array, items: *pair}
                  next: {type: [string, "null"]}
        <<: *failures
  /v1/pairs/{pair}:
    parameters: &in_pair [$ref: "#/components/parameters/pair"]
    get: {operationId: pair, tags: [pairs], summary: One pair (public), responses: *one_pair}
    patch:
      operationId: update_pair
      tags: [pairs]
      summary: Change a pair's limits or state (admin)
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/UpdatePair"}}}
      responses: *one_pair
  /v1/pairs/{pair}/depth:
    parameters: *in_pair
    get:
      operationId: depth
      tags: [pairs]
      summary: The best levels of a book (public)
      parameters:
        - {name: levels, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 100}}
      responses:
        "200":
          description: The visible quantities, best price first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Depth"}}}
        <<: *failures
  /v1/pairs/{pair}/trades:
    parameters: *in_pair
    get:
      operationId: trades
      tags: [pairs]
      summary: A pair's trades, newest first (public)
      parameters: &newest_first [$ref: "#/components/parameters/before", *limit]
      responses:
        "200":
          description: A page. `next` is null on the last one.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, trades, next]
                properties:
                  sequence: *sequence
                  trades:
                    type: array
                    items: {$ref: "#/components/schemas/PublicTrade", unevaluatedProperties: false}
                  next: {type: [integer, "null"]}
        <<: *failures

  /v1/users/{user_id}/orders:
    parameters: &of_user [&user_in_path {$ref: "#/components/parameters/user_id"}]
    get:
      operationId: open_orders
      tags: [users]
      summary: A user's open orders, oldest first
      parameters:
        - {name: pair, in: query, schema: &pair_name {$ref: "#/components/schemas/PairName"}}
        - name: after
          in: query
          description: The last page's `next`.
          schema: &id {type: string, format: uuid}
        - *limit
      responses:
        "200":
          description: A page. `next` is null on the last one.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, orders, next]
                properties:
                  sequence: *sequence
                  orders: {type: array, items: *order}
                  next: {type: [string, "null"]}
        <<: *failures
  /v1/users/{user_id}/fills:
    parameters: *of_user
    get:
      operationId: fills
      tags: [users]
      summary: A user's trades, newest first
      parameters: *newest_first
      responses:
        "200":
          description: A page. `next` is null on the last one.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, fills, next]
                properties:
                  sequence: *sequence
                  fills: &fills {type: array, items: {$ref: "#/components/schemas/Trade"}}
                  next: {type: [integer, "null"]}
        <<: *failures
  /v1/users/{user_id}/open_sums:
    parameters: *of_user
    get:
      operationId: open_sums
      tags: [users]
      summary: What a user's open orders reserve
      responses:
        "200":
          description: By asset, on this shard. Hidden and untriggered orders count.
          content:
            application/json:
              schema:
                type: object
                required: [sequence, open_sums]
                properties:
                  sequence: *sequence
                  open_sums:
                    type: object
                    additionalProperties: &decimal {$ref: "#/components/schemas/Decimal"}
        <<: *failures

  /add_pair:
    get:
      operationId: classic_add_pair
      tags: [classic]
      summary: Add a pair of whole numbers, or get the existing one (admin)
      parameters:
        - {name: price_ticker, in: query, required: true, example: btc, schema: &name {$ref: "#/components/schemas/Name"}}
        - {name: ref_ticker, in: query, required: true, example: usd, schema: *name}
      responses:
        "200":
          description: The pair.
          content:
            application/json: {schema: &classic_pair {$ref: "#/components/schemas/ClassicPair"}}
        <<: *failures
  /all_pairs:
    get:
      operationId: classic_pairs
      tags: [classic]
      summary: Every pair (public)
      responses:
        "200":
          description: The pairs of all shards.
          content: {application/json: {schema: {type: array, items: *classic_pair}}}
        <<: *failures
  /orderbook/{pair_id}:
    parameters: [&pair_id_in_path {name: pair_id, in: path, required: true, schema: *id}]
    get:
      operationId: classic_book
      tags: [classic]
      summary: Every level of a book (public)
      responses:
        "200":
          description: Best first. Asks are numbers and bids are strings.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClassicBook"}}}
        <<: *failures
  /user_open_orders/{user_id}/{pair_id}:
    parameters: [*user_in_path, *pair_id_in_path]
    get:
      operationId: classic_open_orders
      tags: [classic]
      summary: A user's open orders in one pair
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/ClassicOrder"}}
        <<: *failures
  /user_order_sums/{user_id}/{ticker}:
    parameters: [*user_in_path, {name: ticker, in: path, required: true, schema: *name, example: usd}]
    get:
      operationId: classic_open_sum
      tags: [classic]
      summary: What a user's open orders reserve of one asset
      responses:
        "200":
          description: Over all shards, and exact to the last digit.
          content: {application/json: {schema: {type: number}}}
        <<: *failures

  /v1/shards:
    get:
      operationId: shards
      tags: [service]
      summary: Which shard owns which pair
      responses:
        "200":
          description: This engine's shard, every shard, and the owner of each pair.
          content: {application/json: {schema: {$ref: "#/components/schemas/Shards"}}}
        <<: *failures
  /healthz:
    get:
      operationId: health
      tags: [service]
      summary: Whether the process answers (public)
      responses: &well
        "200":
          description: It does.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        <<: *failures
  /readyz:
    get:
      operationId: readiness
      tags: [service]
      summary: Whether the engine takes orders (public)
      responses: *well
  /metrics:
    get:
      operationId: metrics
      tags: [service]
      summary: Metrics for Prometheus
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
        <<: *failures

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed on every route if the engine has a `--token`.

  parameters:
    order_id: {name: order_id, in: path, required: true, schema: *id}
    pair: {name: pair, in: path, required: true, schema: *pair_name, example: BTC-USD}
    user_id: {name: user_id, in: path, required: true, schema: *name, example: alice}
    owner: {name: user_id, in: query, schema: &owner {$ref: "#/components/schemas/Owner"}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    before: {name: before, in: query, description: The last page's `next`., schema: *sequence}

  responses:
    Elsewhere:
      description: Nothing ran. `Location` is the same request on the leader, or on another shard.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Refused:
      description: Nothing changed, and `reason` says why. Only 429 is worth sending again as it is.
      content: *error
    Unavailable:
      description: A command may or may not have run. Send it again under the same id.
      content: *error

  schemas:
    Decimal:
      description: An amount off its pair's grid is refused, never rounded.
      type: string
      pattern: '^[0-9]+(\.[0-9]+)?$'
    Sequence:
      description: The number of an event. They count from 1, and 0 is before the first.
      type: integer
      minimum: 0
      maximum: 9223372036854775807
    Name: {type: string, minLength: 1, maxLength: 256}
    PairName: {description: "The base, a hyphen and the quote.", type: string, minLength: 3}
    Owner: {description: Only this user's orders are touched or shown., <<: *name}
    RequestId:
      description: For 24 hours, a repeat from the same user gets the first answer and does not run.
      <<: *name
    Side: {enum: [buy, sell]}
    SelfTrade: {enum: [allow, cancel_taker, cancel_maker, cancel_both]}
    State: {enum: [open, cancel_only, halted, auction]}
    CloseReason:
      enum: [filled, cancelled, expired, unfilled, killed, self_trade, spend_cap, price_band]
    Error:
      type: object
      required: [error]
      properties:
        sequence: {description: The event that records a refused command., <<: *sequence}
        error:
          type: object
          required: [reason, message]
          properties:
            reason: {description: A stable code., type: string}
            message: {type: string}
            leader_url: {type: string}
            shard: {type: string}

    Place:
      type: object
      additionalProperties: false
      required: [user_id, pair, side, quantity]
      properties: &place_fields
        user_id: *name
        client_order_id: *request_id
        pair: *pair_name
        side: &side {$ref: "#/components/schemas/Side"}
        type: {enum: [limit, market], default: limit}
        price: {description: "For limit orders, which need one.", <<: *decimal}
        quantity: *decimal
        time_in_force: {enum: [gtc, ioc, fok], default: gtc}
        self_trade: &self_trade {$ref: "#/components/schemas/SelfTrade"}
        post_only: {type: boolean}
        expires_at: &time {type: string, format: date-time}
        display_quantity: {description: Makes it an iceberg., <<: *decimal}
        stop_price: {description: Makes it wait for a trade at this price., <<: *decimal}
        worst_price: {description: For market orders., <<: *decimal}
        spend_cap: {description: "For market buys, in the quote asset.", <<: *decimal}
      examples: [{user_id: alice, pair: BTC-USD, side: buy, price: "100", quantity: "2"}]
    Amend:
      type: object
      additionalProperties: false
      anyOf: &price_or_quantity [required: [price], required: [quantity]]
      properties: &amend_fields
        price: *decimal
        quantity: {description: "The new total, fills included.", <<: *decimal}
        user_id: *owner
        request_id: *request_id
      examples: [{quantity: "3"}]
    CancelAll:
      type: object
      additionalProperties: false
      oneOf: &user_or_all [required: [user_id], required: [all_users]]
      properties: &cancel_all_fields
        user_id: *name
        all_users: {description: Needs the admin token., const: true}
        pair: *pair_name
        side: *side
        request_id: *request_id
      examples: [{user_id: carol}]
    Command:
      description: A command that names its action, as in a batch or on the Redis stream.
      oneOf:
        - type: object
          additionalProperties: false
          required: [action, user_id, pair, side, quantity]
          properties: {action: {const: place}, <<: *place_fields}
        - type: object
          additionalProperties: false
          required: [action, order_id]
          properties: {action: {const: cancel}, order_id: *id, user_id: *owner, request_id: *request_id}
        - type: object
          additionalProperties: false
          required: [action, order_id]
          anyOf: *price_or_quantity
          properties: {action: {const: amend}, order_id: *id, <<: *amend_fields}
        - type: object
          additionalProperties: false
          required: [action]
          oneOf: *user_or_all
          properties: {action: {const: cancel_all}, <<: *cancel_all_fields}
    UpdatePair:
      type: object
      additionalProperties: false
      properties: &pair_settings
        min_quantity: *decimal
        max_quantity: *decimal
        price_band_bps:
          description: How far from the last trade a price may be. Null is no limit.
          type: [integer, "null"]
          minimum: 1
          maximum: 4294967295
        self_trade: *self_trade
        state: &state {$ref: "#/components/schemas/State"}
      examples: [{state: open}]
    AddPair:
      description: Ticks and lots are 1, and self-trades cancel the taker, unless stated.
      type: object
      additionalProperties: false
      required: [base, quote]
      properties: &pair_fields
        {base: *name, quote: *name, tick_size: *decimal, lot_size: *decimal, <<: *pair_settings}
      examples: [{base: ETH, quote: USD, tick_size: "0.01", lot_size: "0.001"}]

    Pair:
      type: object
      required: [pair, pair_id, base, quote, tick_size, lot_size, min_quantity, max_quantity,
        price_band_bps, self_trade, state]
      properties:
        pair: *pair_name
        pair_id: {description: Its id in the classic protocol., <<: *id}
        base: &asset {description: In upper case., type: string}
        quote: *asset
        <<: *pair_fields
    Order:
      type: object
      additionalProperties: false
      required: [order_id, user_id, pair, status, side, type, quantity, open_quantity,
        filled_quantity, filled_amount, created_at, time_in_force, self_trade]
      properties:
        order_id: *id
        status: {anyOf: [enum: [open, untriggered], &close_reason {$ref: "#/components/schemas/CloseReason"}]}
        open_quantity: *decimal
        filled_quantity: *decimal
        filled_amount: {description: In the quote asset., <<: *decimal}
        created_at: *time
        <<: *place_fields
    Report:
      type: object
      required: [sequence, order, fills]
      properties: {sequence: *sequence, order: *order, fills: *fills}
    Cancelled:
      type: object
      required: [sequence, cancelled]
      properties: {sequence: *sequence, cancelled: {type: integer}}
    Depth:
      type: object
      additionalProperties: false
      required: [sequence, pair, state, last_price, bids, asks]
      properties:
        sequence: *sequence
        pair: *pair_name
        state: *state
        last_price: {anyOf: [*decimal, type: "null"]}
        indicative_price: {description: Where an auction would uncross now., <<: *decimal}
        indicative_quantity: *decimal
        bids: &levels
          type: array
          items: {description: A price and a quantity., type: array, items: *decimal, minItems: 2, maxItems: 2}
        asks: *levels
    Shards:
      type: object
      required: [sequence, shard, shards, pairs]
      properties:
        sequence: *sequence
        shard: {type: string}
        shards:
          type: array
          items:
            type: object
            required: [name, origin, urls]
            properties:
              name: {type: string}
              origin: {description: The 16 hex digits that begin its ids., type: string}
              urls: {type: array, items: {type: string}}
        pairs: {type: object, additionalProperties: {type: string}}

    Event:
      description: A later release may add kinds and fields.
      unevaluatedProperties: false
      oneOf:
        - $ref: "#/components/schemas/OrderAccepted"
        - $ref: "#/components/schemas/OrderMoved"
        - $ref: "#/components/schemas/OrderAmended"
        - $ref: "#/components/schemas/Trade"
        - $ref: "#/components/schemas/OrderClosed"
        - $ref: "#/components/schemas/CommandRejected"
        - $ref: "#/components/schemas/CommandRepeated"
        - $ref: "#/components/schemas/OrdersCancelled"
        - $ref: "#/components/schemas/PairChanged"
    EventHead:
      type: object
      required: [sequence, event, time]
      properties:
        sequence: *sequence
        time: *time
        request_id: {description: Of the command that caused it., <<: *name}
    Funds:
      type: object
      required: [asset, amount]
      properties: {asset: *asset, amount: *decimal}
    OrderEvent:
      allOf: [&head {$ref: "#/components/schemas/EventHead"}]
      required: [pair, order_id, user_id, side]
      properties:
        {pair: *pair_name, order_id: *id, user_id: *name, client_order_id: *name, side: *side, price: *decimal}
    OrderAccepted:
      allOf: &of_order [$ref: "#/components/schemas/OrderEvent"]
      required: [quantity, type, time_in_force, self_trade, reserved]
      properties:
        event: {const: order_accepted}
        reserved: &funds {$ref: "#/components/schemas/Funds"}
        <<: *place_fields
    OrderMoved:
      allOf: *of_order
      required: [open_quantity]
      properties: {event: {enum: [order_rested, order_triggered]}, open_quantity: *decimal}
    OrderAmended:
      allOf: *of_order
      required: [quantity, open_quantity, kept_place, reserved, released]
      properties:
        event: {const: order_amended}
        quantity: *decimal
        open_quantity: *decimal
        kept_place: {type: boolean}
        reserved: *funds
        released: *funds
    OrderClosed:
      allOf: *of_order
      required: [reason, filled_quantity, released]
      properties:
        {event: {const: order_closed}, reason: *close_reason, filled_quantity: *decimal, released: *funds}
    PublicTrade:
      allOf: [*head]
      required: [pair, price, quantity, amount, taker_side, auction]
      properties:
        event: {const: trade}
        pair: *pair_name
        price: *decimal
        quantity: *decimal
        amount: {description: The price times the quantity., <<: *decimal}
        taker_side: *side
        auction: {type: boolean}
    Trade:
      allOf: [$ref: "#/components/schemas/PublicTrade"]
      required: [base, quote, buyer, seller]
      properties:
        base: *asset
        quote: *asset
        buyer: &party {$ref: "#/components/schemas/Party"}
        seller: *party
    Party:
      type: object
      additionalProperties: false
      required: [order_id, user_id, open_quantity, released]
      properties:
        {order_id: *id, user_id: *name, client_order_id: *name, open_quantity: *decimal, released: *funds}
    Notice:
      allOf: [*head]
      properties: {user_id: *name, client_order_id: *name, order_id: *id}
    CommandRejected:
      allOf: &notice [$ref: "#/components/schemas/Notice"]
      required: [reason, message]
      properties:
        event: {const: command_rejected}
        reason: {type: string}
        message: {type: string}
        input: {description: The start of a message that could not be read., type: string}
    CommandRepeated:
      allOf: *notice
      required: [first_sequence]
      properties: {event: {const: command_repeated}, first_sequence: *sequence}
    OrdersCancelled:
      allOf: *notice
      required: [count]
      properties: {event: {const: orders_cancelled}, count: {type: integer}}
    PairChanged:
      allOf: [*head, *pair]
      properties: {event: {enum: [pair_added, pair_updated]}}

    ClassicPair:
      type: object
      required: [price_ticker, ref_ticker, uuid]
      properties: {price_ticker: *name, ref_ticker: *name, uuid: *id}
    ClassicBook:
      type: object
      required: [asks, bids]
      properties:
        asks:
          type: array
          items: {type: object, required: [price, sum], properties: {price: &number {type: number}, sum: *number}}
        bids:
          type: array
          items: {type: object, required: [price, sum], properties: {price: *decimal, sum: *decimal}}
    ClassicOrder:
      type: object
      required: [uuid, user_id, order_type, order_execution_type, fill_or_kill, price, amount, pair, timestamp]
      properties:
        uuid: *id
        user_id: *name
        order_type: {enum: [BID, ASK]}
        order_execution_type: {enum: [LIMIT, MARKET]}
        fill_or_kill: {type: boolean}
        price: *number
        amount: *number
        pair: *classic_pair
        timestamp: {description: In seconds., type: integer}
