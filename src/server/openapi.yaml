# The API. A unit test holds this to the route tables, and the end-to-end tests hold every response
# to its schema.
openapi: "3.0.3"
info:
  title: Berth
  version: "1"
  license: {name: Apache-2.0}
  description: >-
    Request bodies are JSON, or YAML if sent as application/yaml, of at most 1 MiB. Unknown keys and
    query parameters are refused. A listing is {items, next}: pass `next` as `after` until it is
    null. `x-permission` says who may call an operation. Things that the caller may not see are 404.
servers: [{url: /api/v1}]
security: [{token: []}]
paths:
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This document
      x-permission: anyone
      security: []
      responses: &anyObject
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /health:
    get:
      operationId: getHealth
      summary: Whether the server answers
      x-permission: anyone
      security: []
      responses: *anyObject
  /info:
    get:
      operationId: getInfo
      summary: The site, as a client needs to know it
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}}
        default: *error
  /doctor:
    get:
      operationId: listChecks
      summary: Check the server, its engine and its nodes
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Checks"}}}}
        default: *error
  /nodes:
    get:
      operationId: listNodes
      summary: The machines, with what they have and what is free
      x-permission: user
      parameters: &paging
        - &limit {$ref: "#/components/parameters/limit"}
        - &after {$ref: "#/components/parameters/after"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}}
        default: *error
  /agent:
    get:
      operationId: connectAgent
      summary: The WebSocket of a node's agent; see docs/node-protocol.md
      x-permission: agent
      responses: &upgraded
        "101": {description: Switched to the WebSocket protocol}
        default: *error

  /login:
    post:
      operationId: logIn
      summary: Exchange a password for a token
      x-permission: anyone
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, password]
              properties:
                user: &text {type: string}
                password: *text
                name: {type: string, description: A label for the token}
      responses: &newToken
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: *error
  /logout:
    post:
      operationId: logOut
      summary: Revoke the token that makes this call
      x-permission: user
      responses: &done
        "204": {description: Done}
        default: *error
  /tokens:
    get:
      operationId: listTokens
      summary: The caller's tokens, or for an administrator another user's
      x-permission: user
      parameters: [*limit, *after, {name: user, in: query, schema: *text}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Tokens"}}}}
        default: *error
    post:
      operationId: createToken
      summary: Make a token for the caller, or as an administrator for anyone
      x-permission: user
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                user: *text
                name: *text
                expires: {type: string, example: 30d, description: Never if absent; but no later than the token that asks}
      responses: *newToken
  /tokens/{id}:
    parameters: &byId [{name: id, in: path, required: true, schema: &integer {type: integer}}]
    delete:
      operationId: revokeToken
      summary: Revoke a token
      x-permission: user
      responses: *done

  /users:
    get:
      operationId: listUsers
      summary: Everyone
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Users"}}}}
        default: *error
    post:
      operationId: createUser
      summary: Add a user
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, pattern: "^[a-zA-Z_][a-zA-Z0-9_.-]{0,31}$"}
                password: &password {type: string, minLength: 8}
                role: &siteRole {type: string, enum: [administrator, member]}
                uid: {type: integer, description: "By default the host account's, else allocated"}
                groups: &texts {type: array, items: *text}
      responses:
        "201": &user {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        default: *error
  /users/{name}:
    parameters: &byName [&name {name: name, in: path, required: true, schema: *text}]
    get:
      operationId: getUser
      summary: One user
      x-permission: user
      responses: &oneUser {"200": *user, default: *error}
    patch:
      operationId: changeUser
      summary: Change a user. Members can change only their own password, given the current one.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                password: *password
                current_password: *text
                role: *siteRole
                uid: *integer
                disabled: &boolean {type: boolean}
      responses: *oneUser
    delete:
      operationId: removeUser
      summary: Remove a user who has no jobs. The home folder stays on disk.
      x-permission: administrator
      responses: *done

  /groups:
    get:
      operationId: listGroups
      summary: All groups
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Groups"}}}}
        default: *error
    post:
      operationId: createGroup
      summary: Add a group
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties: {name: *text, owners: *texts, members: *texts}
      responses:
        "201": &group {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}}
        default: *error
  /groups/{name}:
    parameters: *byName
    get:
      operationId: getGroup
      summary: One group
      x-permission: user
      responses: &oneGroup {"200": *group, default: *error}
    patch:
      operationId: changeGroup
      summary: Add owners or members, change their roles, or remove them, all or nothing
      x-permission: group-owner
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {owners: *texts, members: *texts, remove: *texts}
      responses: *oneGroup
    delete:
      operationId: removeGroup
      summary: Remove a group, and with it what was shared with it
      x-permission: administrator
      responses: *done

  /secrets:
    get:
      operationId: listSecrets
      summary: The names of the caller's secrets. No operation returns a value.
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Secrets"}}}}
        default: *error
  /secrets/{name}:
    parameters: *byName
    put:
      operationId: putSecret
      summary: Store or replace a secret. Its name is the variable that jobs get.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [value], properties: {value: {type: string, maxLength: 65536}}}
      responses: *done
    delete:
      operationId: removeSecret
      summary: Remove a secret
      x-permission: user
      responses: *done

  /snapshots:
    post:
      operationId: uploadSnapshot
      summary: Upload code as a tar, plain or gzipped. Unused snapshots are removed after a day.
      x-permission: user
      requestBody: &tar
        required: true
        content: {application/x-tar: {schema: &binary {type: string, format: binary}}}
      responses:
        "201": &snapshot {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}}
        default: *error
  /snapshots/{sha256}:
    parameters: [{name: sha256, in: path, required: true, schema: *text}]
    get:
      operationId: getSnapshot
      summary: Whether the caller has already uploaded the archive with this SHA-256
      x-permission: user
      responses: {"200": *snapshot, default: *error}

  /images:
    get:
      operationId: listImages
      summary: The images that the caller has imported
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Images"}}}}
        default: *error
  /images/{name}:
    parameters: *byName
    get:
      operationId: getImage
      summary: One of the caller's images
      x-permission: user
      responses: &oneImage
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Image"}}}}
        default: *error
    put:
      operationId: importImage
      summary: Import a docker or OCI archive under this name, such as trainer or trainer:v2
      x-permission: user
      requestBody: *tar
      responses: *oneImage
    delete:
      operationId: removeImage
      summary: Remove the name. The layers go once no job refers to them.
      x-permission: user
      responses: *done

  /jobs:
    get:
      operationId: listJobs
      summary: The jobs that the caller may see, newest first
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: state, in: query, description: States with commas between them, schema: *text}
        - {name: user, in: query, schema: *text}
        - {name: name, in: query, description: "The exact name; * matches any text", schema: *text}
        - {name: fields, in: query, description: "Only these keys, with commas between them", schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: *error
    post:
      operationId: submitJob
      summary: Submit a job. It is durable when this answers.
      x-permission: user
      parameters: &idempotent [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: &spec
        content:
          application/json: {schema: {$ref: "#/components/schemas/JobSpec"}}
          application/yaml: {schema: {$ref: "#/components/schemas/JobSpec"}}
      responses: &submitted
        "201": &job {description: The job, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        "200": *job
        default: *error
  /jobs/{id}:
    parameters: *byId
    get:
      operationId: getJob
      summary: One job. With `version` and `wait`, answers as soon as it has another version.
      x-permission: job-view
      parameters: [{name: version, in: query, schema: *integer}, &wait {$ref: "#/components/parameters/wait"}]
      responses: &oneJob {"200": *job, default: *error}
    delete:
      operationId: removeJob
      summary: Remove a finished job with its logs and its uploaded working directory
      x-permission: job-own
      responses: *done
  /jobs/{id}/stop:
    parameters: *byId
    post:
      operationId: stopJob
      summary: Send SIGTERM to every process, and SIGKILL after the grace period
      x-permission: job-operate
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {grace: {type: string, example: 30s}}}
      responses: *oneJob
  /jobs/{id}/restart:
    parameters: *byId
    post:
      operationId: restartJob
      summary: Queue a new attempt in the same working directory, stopping a running one first
      x-permission: job-operate
      responses: *oneJob
  /jobs/{id}/clone:
    parameters: *byId
    post:
      operationId: cloneJob
      summary: Submit the same spec and code as the caller's own job, with the body laid over it
      x-permission: job-operate
      parameters: *idempotent
      requestBody: *spec
      responses: *submitted
  /jobs/{id}/shares/{name}:
    parameters: [{name: id, in: path, required: true, schema: *integer}, *name]
    put:
      operationId: shareJob
      summary: Share a job with a group
      x-permission: job-own
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [access]
              properties: {access: &access {type: string, enum: [view, operate]}}
      responses: *oneJob
    delete:
      operationId: unshareJob
      summary: Stop sharing a job with a group
      x-permission: job-own
      responses: *oneJob
  /jobs/{id}/events:
    parameters: *byId
    get:
      operationId: listJobEvents
      summary: What happened to a job and why, oldest first
      x-permission: job-view
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Events"}}}}
        default: *error
  /jobs/{id}/log:
    parameters: *byId
    get:
      operationId: getJobLog
      summary: All that is kept of one attempt's output so far. A line marks where the middle was dropped.
      x-permission: job-view
      parameters: [&attempt {name: attempt, in: query, description: The latest by default, schema: *integer}]
      responses:
        "200": {description: OK, content: {text/plain: {schema: *binary}}}
        default: *error
  /jobs/{id}/log/part:
    parameters: *byId
    get:
      operationId: getJobLogPart
      summary: Up to 1 MiB of output, for following. With `wait`, answers when there is some or the attempt is over.
      x-permission: job-view
      parameters:
        - *attempt
        - *wait
        - {name: offset, in: query, description: In bytes; 0 by default, schema: *integer}
        - {name: tail, in: query, description: Start this many lines before the end instead, schema: *integer}
      responses:
        "200":
          description: The bytes. The next offset is Berth-Offset plus their count.
          headers:
            Berth-Offset: {description: Where they start; past `offset` if output was dropped, schema: *integer}
            Berth-Complete: {description: "true if nothing will ever follow them", schema: *boolean}
          content: {text/plain: {schema: *binary}}
        default: *error
  /jobs/{id}/files:
    parameters: *byId
    get:
      operationId: downloadJobFiles
      summary: A file or folder of the working directory, as a tar with one top entry (`.` for the whole of it)
      x-permission: job-operate
      parameters: &path [{name: path, in: query, description: Relative to the working directory, schema: *text}]
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: *binary}}}
        default: *error
    put:
      operationId: uploadJobFiles
      summary: Unpack a tar into an existing folder of the working directory (404 if `path` is none)
      x-permission: job-operate
      parameters: *path
      requestBody: *tar
      responses: *done
  /jobs/{id}/exec:
    parameters: *byId
    get:
      operationId: execInJob
      summary: Run a command in a running job, over a WebSocket
      description: >-
        The first byte of each binary message is its kind. The client starts with `R` and a JSON
        object {command, tty, rows, columns, term}, of which only the list `command` is required.
        Then it sends `I` and input (nothing after the `I` ends the input), or `W` and {rows,
        columns}. The server sends `O` and output, `E` and standard error (never with a tty), and
        last `X` and {exit_code} or {error}. Hanging up ends the command.
      x-permission: job-operate
      responses: *upgraded

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    after: {name: after, in: query, description: The previous page's `next`, schema: *text}
    wait: {name: wait, in: query, description: Seconds to wait at most, schema: {type: integer, minimum: 0, maximum: 60}}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: >-
        Repeating a request with the same key answers 200 with the same job, for as long as the job
        exists. The same key with another request is 409.
      schema: {type: string, maxLength: 200}
  responses:
    Error:
      description: A refusal or a failure
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties:
                  code:
                    type: string
                    enum: [invalid, unauthenticated, forbidden, not_found, conflict, too_large, throttled, unavailable, no_space, internal]
                  message: {type: string, description: "Starts with \"line N: key: \" if a key of the body is at fault"}
  schemas:
    Info:
      type: object
      properties:
        version: *text
        user: {type: string, description: The caller}
        role: *siteRole
        engine: *text
        single_user: {type: boolean, description: Jobs are plain processes of the server's own account}
        single_user_reason: &maybeText {type: string, nullable: true}
        simulated: {type: boolean, description: Capacity was declared with --simulate}
        shares: *texts
        default_image: *text
        snapshot_bytes_max: {type: integer, description: Of all files together before compression}
        snapshot_files_max: *integer
    Check:
      type: object
      properties:
        name: *text
        status: {type: string, enum: [ok, warning, error]}
        detail: *text
        remedy: *maybeText
    Node:
      type: object
      properties:
        name: *text
        connected: *boolean
        simulated: *boolean
        cpus: &number {type: number}
        free_cpus: *number
        memory_bytes: *integer
        free_memory_bytes: *integer
        gpus:
          type: array
          items:
            type: object
            properties: {id: *text, index: *integer, model: *text, memory_bytes: *integer, simulated: *boolean, free: *boolean}
    User:
      type: object
      properties:
        name: *text
        role: *siteRole
        uid: *integer
        gid: *integer
        disabled: *boolean
        has_password: *boolean
        groups: *texts
        created_at: &time {type: string, format: date-time}
    Group:
      type: object
      properties: {name: *text, owners: *texts, members: *texts, created_at: *time}
    Token:
      type: object
      properties:
        id: *integer
        user: *text
        name: *text
        token: {type: string, description: Only when it is made}
        created_at: *time
        expires_at: &maybeTime {type: string, format: date-time, nullable: true}
    Secret:
      type: object
      properties: {name: *text, updated_at: *time}
    Snapshot:
      type: object
      properties: {id: {type: string, description: The archive's SHA-256 in hexadecimal}, size_bytes: *integer}
    Image:
      type: object
      properties:
        name: *text
        digest: *text
        archive_sha256: *text
        size_bytes: *integer
        created_at: *time
    JobSpec:
      type: object
      properties:
        name: *text
        image: {type: string, description: "host, an imported image, or a registry reference"}
        command: {description: A list or a string for sh -c, oneOf: [*texts, *text]}
        gpus: &amount {oneOf: [*number, *text]}
        cpus: *amount
        memory: *amount
        time: {type: string, example: 2h}
        retries: *integer
        env: {oneOf: [{type: object, additionalProperties: *text}, *texts]}
        secret: {oneOf: [*texts, *text]}
        workdir: {type: string, description: An absolute path under a share; used in place}
        snapshot: {type: string, description: Unpacked as the working directory. With neither it starts empty.}
    Job:
      type: object
      properties:
        id: *integer
        name: *text
        user: *text
        state: {type: string, enum: [pending, starting, running, stopping, succeeded, failed, stopped]}
        exit_code: {type: integer, nullable: true, description: 128 plus the number after a signal}
        attempt: {type: integer, description: From 1; the one that runs or will run next}
        reason: {type: string, nullable: true, description: Why it waits or how it ended}
        cause: &cause
          type: string
          nullable: true
          enum: [exit_code, signal, out_of_memory, time_limit, stopped, restarted, command_not_found,
                 image_missing, start_failed, lost, null]
        workers:
          type: array
          description: Of the current attempt; empty until it is placed
          items: {type: object, properties: {rank: *integer, node: *text, gpus: *texts}}
        gpus: *number
        cpus: *number
        memory_bytes: *integer
        simulated: {type: boolean, description: It runs on declared capacity}
        single_user: {type: boolean, description: It runs without a container}
        image: *text
        image_digest: *maybeText
        spec: {$ref: "#/components/schemas/JobSpec"}
        shares: {type: array, items: {type: object, properties: {group: *text, access: *access}}}
        submitted_at: *time
        started_at: *maybeTime
        finished_at: *maybeTime
        version: {type: integer, description: Grows with every change}
    Event:
      type: object
      properties:
        at: *time
        attempt: *integer
        kind: {type: string, description: "The state that was entered, or exited, image or shared"}
        cause: *cause
        message: *text
    Checks: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Check"}}}}
    Nodes: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Node"}}}}
    Users: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/User"}}}}
    Groups: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Group"}}}}
    Tokens: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Token"}}}}
    Secrets: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Secret"}}}}
    Images: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Image"}}}}
    Jobs: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Job"}}}}
    Events: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Event"}}}}
