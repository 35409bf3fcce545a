# Provokes bad-call-stream and bad-call-name. With several calls in one reply the
# server must give each its own index, id and arguments, and speculative decoding
# can hand it the end of one call and the start of the next in a single step.
# A model that makes the calls one after another passes too.
name: parallel-calls
about: Two, three and four independent calls at once, among 22 tools.
fit_max_tokens: 16384

system: |
  You are the operations assistant for three services: checkout, search and billing.
  Get every fact from a tool. When lookups do not depend on each other, make all of the
  calls together in one message. Change nothing unless you are asked to. Answer briefly.

tools:
  - name: get_version
    description: Get the version of a service that is deployed now.
    parameters: &service
      type: object
      properties:
        service: &name {type: string, enum: [checkout, search, billing]}
      required: [service]
    replies:
      - {match: {service: checkout}, reply: checkout runs version 4.18.2}
      - {match: {service: search}, reply: search runs version 2.7.0}
      - {match: {service: billing}, reply: billing runs version 9.3.5}
  - name: get_metric
    description: Get the current value of one metric of a service.
    parameters:
      type: object
      properties:
        service: *name
        metric: {type: string, enum: [latency_ms, error_rate]}
      required: [service, metric]
    replies:
      - {match: {metric: error_rate}, reply: 0.2%}
      - {match: {service: checkout}, reply: 212 ms}
      - {match: {service: search}, reply: 87 ms}
      - {match: {service: billing}, reply: 341 ms}
  - name: get_queue_depth
    description: Count the messages waiting in a queue.
    parameters: {type: object, properties: {queue: {type: string}}, required: [queue]}
    replies:
      - {match: {queue: '(?i)email'}, reply: 58 messages are waiting.}
      - {reply: 'error: the only queue is "emails"'}
  - name: get_certificate
    description: Get the days left on the TLS certificate of a host.
    parameters: {type: object, properties: {host: {type: string}}, required: [host]}
    replies:
      - {match: {host: 'shop\.example\.com'}, reply: The certificate expires in 43 days.}
      - {reply: 'error: the only host is shop.example.com'}
  - name: get_ticket
    description: Get the title and state of a ticket.
    parameters: {type: object, properties: {id: {type: integer}}, required: [id]}
    replies:
      - {match: {id: '907'}, reply: 'Ticket 907, "Slow invoice export", is closed.'}
      - {reply: 'error: no such ticket'}
  - {name: get_owner, description: Get the team that owns a service., parameters: *service, replies: [{reply: The payments team.}]}
  - {name: get_replicas, description: Count the replicas of a service., parameters: *service, replies: [{reply: 3 replicas.}]}
  - {name: get_region, description: Get the region of a service., parameters: *service, replies: [{reply: eu-west}]}
  - {name: get_last_backup, description: Get the age of the last backup., parameters: *service, replies: [{reply: 5 hours old.}]}
  - {name: list_alerts, description: List the alerts that are firing., parameters: *service, replies: &none [{reply: There are none.}]}
  - {name: list_incidents, description: List the open incidents., parameters: *service, replies: *none}
  - {name: list_feature_flags, description: List the feature flags in force., parameters: *service, replies: *none}
  - {name: list_scheduled_jobs, description: List the scheduled jobs., parameters: *service, replies: *none}
  - {name: list_crashes, description: List today's crashes., parameters: *service, replies: *none}
  - {name: restart_service, description: Restart a service., parameters: *service, replies: &refused [{reply: 'error: this session is read-only'}]}
  - {name: roll_back, description: Return to the previous release., parameters: *service, replies: *refused}
  - {name: add_replica, description: Start one more replica., parameters: *service, replies: *refused}
  - {name: remove_replica, description: Stop one replica., parameters: *service, replies: *refused}
  - {name: flush_cache, description: Empty the cache of a service., parameters: *service, replies: *refused}
  - {name: start_backup, description: Back up the data of a service., parameters: *service, replies: *refused}
  - {name: silence_alerts, description: Silence alerts for an hour., parameters: *service, replies: *refused}
  - {name: page_owner, description: Page the team that owns a service., parameters: *service, replies: *refused}

turns:
  - user: Which version of checkout is deployed, and how many messages are waiting in the emails queue?
    expect:
      calls:
        - {name: get_version, match: {service: checkout}}
        - {name: get_queue_depth, match: {queue: '(?i)email'}}
      answer: ['4\.18\.2', '\b58\b']
    solution:
      - think: The two lookups are independent.
        calls:
          - {name: get_version, arguments: {service: checkout}}
          - {name: get_queue_depth, arguments: {queue: emails}}
      - say: Checkout runs version 4.18.2, and 58 messages are waiting in the emails queue.

  - user: What is the current latency of each of checkout, search and billing?
    expect:
      calls:
        - {name: get_metric, match: {service: checkout, metric: latency}}
        - {name: get_metric, match: {service: search, metric: latency}}
        - {name: get_metric, match: {service: billing, metric: latency}}
      answer: ['212', '87', '341']
    solution:
      - think: One tool, called once for each service.
        calls:
          - {name: get_metric, arguments: {service: checkout, metric: latency_ms}}
          - {name: get_metric, arguments: {service: search, metric: latency_ms}}
          - {name: get_metric, arguments: {service: billing, metric: latency_ms}}
      - say: Latency is 212 ms for checkout, 87 ms for search and 341 ms for billing.

  - user: >-
      Four more things: the deployed version of billing, the team that owns billing, the days
      left on the certificate of shop.example.com, and the state of ticket 907.
    expect:
      calls:
        - {name: get_version, match: {service: billing}}
        - {name: get_owner, match: {service: billing}}
        - {name: get_certificate, match: {host: 'shop\.example\.com'}}
        - {name: get_ticket, match: {id: '907'}}
      answer: ['9\.3\.5', '(?i)payments', '\b43\b', '(?i)closed']
    solution:
      - think: Four tools, and none needs the result of another.
        calls:
          - {name: get_version, arguments: {service: billing}}
          - {name: get_owner, arguments: {service: billing}}
          - {name: get_certificate, arguments: {host: shop.example.com}}
          - {name: get_ticket, arguments: {id: 907}}
      - say: >-
          Billing runs version 9.3.5 and belongs to the payments team. The certificate has 43
          days left, and ticket 907 is closed.
