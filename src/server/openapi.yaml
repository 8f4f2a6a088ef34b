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
    null. `x-permission` says who may call an operation; `user-in-person` is any user, but not by
    the sign-in that an environment has inside. Things that the caller may not see are 404.
servers: [{url: /api/v1}]
security: [{token: []}, {session: []}]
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
      parameters:
        - {name: standby, in: query, schema: {type: boolean}, description: "With true, a standby answers 200 too. Else it answers 503, as to every request."}
      responses: *anyObject
  /servers:
    get:
      operationId: listServers
      summary: The active server and its standbys. Where there are several, every answer's Berth-Servers header has their URLs.
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Servers"}}}}
        default: *error
  /backup:
    get:
      operationId: downloadBackup
      summary: The whole site, as a tar followed by its SHA-256 in hexadecimal
      x-permission: administrator
      parameters:
        - {name: data, in: query, schema: {type: boolean, default: true}, description: "Whether it has homes, volumes, checkpoints and working directories"}
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: {type: string, format: binary}}}}
        default: *error
  /audit:
    get:
      operationId: listAudit
      summary: Who changed what, and who entered where; the newest first
      x-permission: administrator
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
        - {name: after, in: query, schema: {type: string}}
        - &auditUser {name: user, in: query, schema: {type: string}}
        - &auditSearch {name: search, in: query, schema: {type: string}, description: "Part of the action, the target, the detail or the address"}
        - &auditSince {name: since, in: query, schema: {type: string}, description: "A time, or an age such as 7d"}
        - &auditUntil {name: until, in: query, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AuditEntries"}}}}
        default: *error
  /audit/csv:
    get:
      operationId: exportAudit
      summary: The same for a spreadsheet, if there are at most 100,000
      x-permission: administrator
      parameters: [*auditUser, *auditSearch, *auditSince, *auditUntil]
      responses:
        "200": {description: OK, content: {text/csv: {schema: {type: string}}}}
        default: *error
  /retention:
    get:
      operationId: getRetention
      summary: How long finished jobs are kept
      x-permission: user
      responses: &retention
        "200": &retentionBody {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Retention"}}}}
        default: *error
    patch:
      operationId: changeRetention
      summary: Change that
      x-permission: administrator
      requestBody: *retentionBody
      responses: *retention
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
  /live:
    get:
      operationId: followChanges
      summary: Word of what to read again, over a WebSocket
      description: >-
        Messages are JSON text. The server sends {"changed": [TOPIC, ...]} at most about four times a
        second, and with an empty list every 15 seconds when nothing changes. The topics are `jobs`,
        `nodes`, `policy`, `accounts`, `samples`, `volumes`, `datasets`, `labels`, `artifacts` (models and templates), `sweeps`, `tickets`, `notices` and `job:ID`. The client sends {"watch": [ID, ...]}
        to replace the jobs, at most 100, that it gets `job:ID` for: once at once, and whenever the
        job changes or prints. Those that it may not see are ignored. The server closes with 4401
        when the token or session has ended, and with 4400 after a message that it cannot read.
      x-permission: user
      responses: *upgraded
  /agent/images/{name}:
    parameters: [{name: name, in: path, required: true, description: The image's digest, schema: {type: string}}]
    get:
      operationId: getImagePart
      summary: The OCI manifest or a blob of an imported image that a worker on the agent's node has
      x-permission: agent
      parameters: [{name: blob, in: query, description: The blob's digest, schema: {type: string}}]
      responses:
        "200": {description: OK, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: *error

  /login:
    post:
      operationId: logIn
      summary: Exchange a password for a token. Too many wrong ones give 429, with Retry-After.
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
      summary: Revoke the token, or end the session, that makes this call
      x-permission: user-in-person
      responses: &done
        "204": {description: Done}
        default: *error
  /session:
    get:
      operationId: getSession
      summary: Who is signed in, if anybody
      x-permission: anyone
      security: []
      responses:
        "200": &session {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: *error
    post:
      operationId: beginSession
      summary: Sign a browser in and set its cookie. Too many wrong passwords give 429, with Retry-After.
      x-permission: anyone
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Either user and password, or token, or code
              properties: {user: *text, password: *text, token: *text, code: *text}
      responses: {"201": *session, default: *error}
    delete:
      operationId: endSession
      summary: End the session that makes this call, and clear its cookie
      x-permission: user
      responses: *done
  /session/codes:
    post:
      operationId: createCode
      summary: Make a code that begins one session as the caller, within five minutes
      x-permission: user-in-person
      responses:
        "201":
          description: Created
          content:
            application/json:
              schema: {type: object, properties: {code: *text, expires_at: {type: string, format: date-time}}}
        default: *error
  /session/oidc:
    post:
      operationId: leaveForProvider
      summary: Where to send a browser to sign in by OpenID Connect. It comes back to /signin.
      x-permission: anyone
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {url: *text}}}}}
        default: *error
  /session/oidc/return:
    post:
      operationId: returnFromProvider
      summary: Sign that browser in, with what it has brought back
      x-permission: anyone
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [code, state], properties: {code: *text, state: *text}}}}
      responses: {"201": *session, default: *error}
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
      x-permission: user-in-person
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
      x-permission: user-in-person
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
                email: *text
                source: &userSource {type: string, enum: [local, directory, oidc], description: "Who vouches for them. With the last two, the first person there of this name becomes this user."}
                role: &siteRole {type: string, enum: [administrator, member]}
                uid: {type: integer, description: "By default the host account's, else allocated"}
                groups: &texts {type: array, items: *text}
                urgent: &urgent {type: boolean, description: May give jobs the priority urgent}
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
      summary: Change a user. Members can change only their own email, and their password given the current one.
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
                email: {type: string, nullable: true, description: Null removes it}
                source: *userSource
                role: *siteRole
                uid: *integer
                disabled: &boolean {type: boolean}
                urgent: *urgent
      responses: *oneUser
    delete:
      operationId: removeUser
      summary: Remove a user who has no jobs. The home folder stays on disk.
      x-permission: administrator
      responses: *done

  /users/{name}/handover:
    parameters: *byName
    post:
      operationId: handOverUser
      summary: Give a disabled user's home, volumes, datasets, models, templates and images to another
      x-permission: administrator
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [to], properties: {to: *text}}}}
      responses:
        "200":
          description: What was given
          content:
            application/json:
              schema:
                type: object
                properties:
                  home: {type: string, nullable: true, description: The folder that it now is in the other's home}
                  volumes: &givenNames {type: array, items: *text}
                  datasets: *givenNames
                  models: *givenNames
                  label_projects: *givenNames
                  templates: *givenNames
                  repositories: *givenNames
        default: *error
  /tickets:
    get:
      operationId: listTickets
      summary: The caller's tickets, or for an administrator everyone's; the newest first
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: all, in: query, schema: {type: boolean}, description: Also those that are settled}
        - {name: assignee, in: query, schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Tickets"}}}}
        default: *error
    post:
      operationId: openTicket
      summary: Open a ticket
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                title: *text
                text: *text
                job: {type: integer, description: Whose diagnostics are attached}
                request: {type: object, description: "A `kind`: quota, with the keys of PATCH /quotas but `user`; storage, with volume, max_size and max_files; or urgent"}
      responses:
        "201": &ticket {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ticket"}}}}
        default: *error
  /tickets/{id}:
    parameters: [{name: id, in: path, required: true, schema: *integer}]
    get:
      operationId: getTicket
      summary: One ticket, with its comments and diagnostics
      x-permission: user
      responses: &oneTicket {"200": *ticket, default: *error}
    patch:
      operationId: changeTicket
      summary: Comment, assign, or change its state. Approving applies its request.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                text: *text
                state: &ticketState {type: string, enum: [open, waiting, closed, approved, declined]}
                assignee: {type: string, nullable: true}
      responses: *oneTicket
  /label-projects:
    get:
      operationId: listLabelProjects
      summary: The labelling projects that the caller may work on
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LabelProjects"}}}}
        default: *error
    post:
      operationId: createLabelProject
      summary: Make a project, and begin to scan its source
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, source]
              properties:
                name: *text
                source: &labelSource {type: string, description: "volume:NAME/FOLDER or dataset:NAME@VERSION/FOLDER; the version and the folder are optional"}
                instructions: *text
                classes: &classNames {type: array, items: *text}
      responses:
        "201": &labelProject {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LabelProject"}}}}
        default: *error
  /label-projects/{name}:
    parameters: &byProject [&projectName {name: name, in: path, required: true, schema: *text}]
    get:
      operationId: getLabelProject
      summary: One project, with its classes, people, shares and tasks
      x-permission: user
      parameters: [{name: brief, in: query, description: "Without `people` and the classes' counts, which take long in a large project", schema: {type: boolean}}]
      responses: &oneLabelProject {"200": *labelProject, default: *error}
    patch:
      operationId: changeLabelProject
      summary: Change it. A new source is scanned.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                source: *labelSource
                instructions: *text
                add_classes: *classNames
                remove_classes: *classNames
                rename_classes: {type: object, additionalProperties: *text, description: From old names to new ones}
      responses: *oneLabelProject
    delete:
      operationId: removeLabelProject
      summary: Remove it. Its images and exports stay.
      x-permission: user
      parameters: [{name: force, in: query, description: Even if it has labels, schema: {type: boolean}}]
      responses: &labelDone {"204": {description: Done}, default: *error}
  /label-projects/{name}/shares:
    parameters: *byProject
    put:
      operationId: shareLabelProject
      summary: Share it with one user, one group or everybody
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                user: *text
                group: *text
                public: {type: boolean}
                access: {type: string, enum: [none, label, review], default: label}
      responses: *oneLabelProject
  /label-projects/{name}/refresh:
    parameters: *byProject
    post:
      operationId: refreshLabelProject
      summary: Begin to scan its source again. The scan is the first of its tasks.
      x-permission: user
      responses: &labelTaskBegun {"202": *labelProject, default: *error}
  /label-projects/{name}/exports:
    parameters: *byProject
    post:
      operationId: exportLabels
      summary: Begin to make a dataset version of it. The export is the first of its tasks.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                format: &labelFormat {type: string, enum: [coco, yolo, voc, csv]}
                dataset: {type: string, description: By default PROJECT-FORMAT}
                volume: {type: string, default: home}
                validation: {type: integer, minimum: 0, maximum: 50, description: The percentage of images to set aside}
                approved: {type: boolean, description: Leave out what has not passed review}
      responses: *labelTaskBegun
  /label-projects/{name}/imports:
    parameters: *byProject
    post:
      operationId: importLabels
      summary: Add labels from a file, or from a zip or tar of files
      x-permission: user
      parameters:
        - {name: name, in: query, description: Of the file; needed unless it is an archive, schema: *text}
        - {name: format, in: query, schema: *labelFormat}
        - {name: state, in: query, schema: {type: string, enum: [todo, labelled, approved], default: labelled}}
        - {name: replace, in: query, description: Also for images that have labels or are finished, schema: {type: boolean}}
        - {name: unrotated, in: query, description: The coordinates ignore EXIF rotation, schema: {type: boolean}}
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {images: *integer, labels: *integer, remarks: {type: array, items: *text}}}}}}
        default: *error
  /label-projects/{name}/next:
    parameters: *byProject
    post:
      operationId: takeNextLabelImage
      summary: Hold the next image that nobody else holds
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                review: {type: boolean, description: One that waits for review}
      responses:
        "200": &labelImage {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LabelImage"}}}}
        "204": {description: There is none}
        default: *error
  /label-projects/{name}/images:
    parameters: *byProject
    get:
      operationId: listLabelImages
      summary: Its images, with their labels
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: state, in: query, description: A state or `missing`, schema: *text}
        - {name: class, in: query, schema: *text}
        - {name: labeller, in: query, schema: *text}
        - {name: search, in: query, description: A part of the path, schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LabelImages"}}}}
        default: *error
  /label-projects/{name}/images/{id}:
    parameters: &byLabelImage [*projectName, {name: id, in: path, required: true, schema: *integer}]
    get:
      operationId: getLabelImage
      summary: One image's labels and state
      x-permission: user
      responses: &oneLabelImage {"200": *labelImage, default: *error}
  /label-projects/{name}/images/{id}/content:
    parameters: *byLabelImage
    get:
      operationId: getLabelImageContent
      summary: Its file
      x-permission: user
      responses:
        "200": {description: OK, content: {image/*: {schema: {type: string, format: binary}}}}
        default: *error
  /label-projects/{name}/images/{id}/hold:
    parameters: *byLabelImage
    put:
      operationId: holdLabelImage
      summary: Keep it from others for five minutes from now, and let go of any other
      x-permission: user
      responses: *oneLabelImage
    delete:
      operationId: releaseLabelImage
      summary: Let go of it
      x-permission: user
      responses: *labelDone
  /label-projects/{name}/images/{id}/shapes:
    parameters: *byLabelImage
    put:
      operationId: putLabelShapes
      summary: Replace its labels, and hold it. It is 409 if another holds it, or it has changed.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [revision, shapes]
              properties:
                revision: {type: integer, description: As it was read}
                shapes: &labelShapes {type: array, items: {$ref: "#/components/schemas/LabelShape"}}
      responses: *oneLabelImage
  /label-projects/{name}/images/{id}/state:
    parameters: *byLabelImage
    put:
      operationId: putLabelState
      summary: Finish, skip, reopen, approve or reject it, and let go of it
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [state]
              properties:
                state: &labelState {type: string, enum: [todo, labelled, approved, rejected, skipped]}
                revision: *integer
                note: *text
      responses: *oneLabelImage
  /user-imports:
    post:
      operationId: importUsers
      summary: Add the users of a table, and their groups; all or none
      x-permission: administrator
      requestBody: &userTable {required: true, content: {text/csv: {schema: *text}}}
      responses: &userImport
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  next: {type: string, nullable: true}
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        line: *integer
                        name: *text
                        action: {type: string, enum: [create, skip, error]}
                        role: *text
                        email: {type: string, nullable: true}
                        groups: *givenNames
                        new_groups: *givenNames
                        problem: {type: string, nullable: true}
        default: *error
  /user-imports/dry-run:
    post:
      operationId: previewUserImport
      summary: What that would do, with the problem of each line that has one
      x-permission: administrator
      requestBody: *userTable
      responses: *userImport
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
              properties:
                name: *text
                owners: *texts
                members: *texts
                parent: &parent {type: string, nullable: true, description: The group that it lies within}
                weight: &weight {type: number, description: "Its fair share against its siblings'; 1 by default"}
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
      summary: >-
        Add owners or members, change their roles, or remove them, all or nothing. Only administrators
        set `parent` and `weight`; null puts either back to its default.
      x-permission: group-owner
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {owners: *texts, members: *texts, remove: *texts, parent: *parent, weight: *weight}
      responses: *oneGroup
    delete:
      operationId: removeGroup
      summary: Remove a group that has no subgroups and that no pool names, with its quotas and shares
      x-permission: administrator
      responses: *done

  /pools:
    get:
      operationId: listPools
      summary: The pools, with their size, use and queue
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Pools"}}}}
        default: *error
    post:
      operationId: createPool
      summary: Add a pool
      x-permission: administrator
      requestBody: &poolRule
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PoolRule"}}}
      responses:
        "201": &pool {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}}
        default: *error
  /pools/{name}:
    parameters: *byName
    get:
      operationId: getPool
      summary: One pool
      x-permission: user
      responses: &onePool {"200": *pool, default: *error}
    patch:
      operationId: changePool
      summary: Change the keys that are given; null puts one back to its default. The name is fixed.
      x-permission: administrator
      requestBody: *poolRule
      responses: *onePool
    delete:
      operationId: removePool
      summary: Remove a pool that no unfinished job uses and that none lends to, with its quotas
      x-permission: administrator
      responses: *done

  /sizes:
    get:
      operationId: listSizes
      summary: The named sizes that a job can ask for
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sizes"}}}}
        default: *error
    post:
      operationId: createSize
      summary: Add a named size
      x-permission: administrator
      requestBody: &sizeRule
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SizeRule"}}}
      responses:
        "201": &size {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Size"}}}}
        default: *error
  /sizes/{name}:
    parameters: *byName
    get:
      operationId: getSize
      summary: One size
      x-permission: user
      responses: &oneSize {"200": *size, default: *error}
    patch:
      operationId: changeSize
      summary: Change the keys that are given; null puts one back to its default. The name is fixed.
      x-permission: administrator
      requestBody: *sizeRule
      responses: *oneSize
    delete:
      operationId: removeSize
      summary: Remove a size. Jobs that were submitted with it keep their amounts.
      x-permission: administrator
      responses: *done

  /windows:
    get:
      operationId: listWindows
      summary: The maintenance windows
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Windows"}}}}
        default: *error
    post:
      operationId: createWindow
      summary: Add a maintenance window. Jobs that could run into it wait until it ends.
      x-permission: administrator
      requestBody: &windowRule
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WindowRule"}}}
      responses:
        "201": &window {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Window"}}}}
        default: *error
  /windows/{name}:
    parameters: *byName
    get:
      operationId: getWindow
      summary: One window
      x-permission: user
      responses: &oneWindow {"200": *window, default: *error}
    patch:
      operationId: changeWindow
      summary: Change the keys that are given; null puts one back to its default. The name is fixed.
      x-permission: administrator
      requestBody: *windowRule
      responses: *oneWindow
    delete:
      operationId: removeWindow
      summary: Remove a maintenance window
      x-permission: administrator
      responses: *done

  /notices:
    get:
      operationId: listNotices
      summary: The caller's notices, newest first
      x-permission: user
      parameters: [*limit, *after, {name: unread, in: query, schema: *boolean}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Notices"}}}}
        default: *error
  /notices/read:
    post:
      operationId: markNoticesRead
      summary: Mark the caller's notices as read
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {through: {type: integer, description: The last id; by default all}}}
      responses: *done
  /inbox:
    get:
      operationId: getInbox
      summary: How many of the caller's notices are unread, and which are mailed
      x-permission: user
      responses: &inbox
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Inbox"}}}}
        default: *error
    patch:
      operationId: changeInbox
      summary: Choose the kinds of notice that are not mailed
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                muted: &noticeKinds
                  type: array
                  items: &noticeKind {type: string, enum: [job_ended, job_failed, job_sick, environment, alert, budget, ticket]}
      responses: *inbox
  /webhooks:
    get:
      operationId: listWebhooks
      summary: The caller's webhooks, without their URLs and secrets
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}}
        default: *error
    post:
      operationId: createWebhook
      summary: Have the caller's notices posted to a URL. It needs `name` and `url`.
      x-permission: user
      requestBody: &webhookSettings
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WebhookSettings"}}}
      responses:
        "201": &webhook {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
        default: *error
  /webhooks/{name}:
    parameters: *byName
    patch:
      operationId: changeWebhook
      summary: Change the keys that are given; null removes one. The name is fixed.
      x-permission: user
      requestBody: *webhookSettings
      responses: {"200": *webhook, default: *error}
    delete:
      operationId: removeWebhook
      summary: Remove a webhook, and the messages that wait for it
      x-permission: user
      responses: *done
  /webhooks/{name}/test:
    parameters: *byName
    post:
      operationId: tryWebhook
      summary: Send a message now. If the receiver does not take it, the answer is 409 with the reason.
      x-permission: user
      responses: *done

  /alerts:
    get:
      operationId: listAlerts
      summary: The alerts that have not ended, newest first. A member gets those about their own jobs.
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: all, in: query, description: Those that have ended too, schema: *boolean}
        - {name: rule, in: query, schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Alerts"}}}}
        default: *error
  /alert-rules:
    get:
      operationId: listAlertRules
      summary: The alert rules
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AlertRules"}}}}
        default: *error
    post:
      operationId: createAlertRule
      summary: Add an alert rule. It needs `name`, `level` and `metric`.
      x-permission: administrator
      requestBody: &alertRuleBody
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AlertRule"}}}
      responses:
        "201": &alertRule {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AlertRule"}}}}
        default: *error
  /alert-rules/{name}:
    parameters: *byName
    get:
      operationId: getAlertRule
      summary: One alert rule
      x-permission: user
      responses: &oneAlertRule {"200": *alertRule, default: *error}
    patch:
      operationId: changeAlertRule
      summary: Change the keys that are given; null puts one back to its default. The name is fixed.
      x-permission: administrator
      requestBody: *alertRuleBody
      responses: *oneAlertRule
    delete:
      operationId: removeAlertRule
      summary: Remove an alert rule. Its alerts end.
      x-permission: administrator
      responses: *done
  /silences:
    get:
      operationId: listSilences
      summary: The caller's silences that are in force, or all for an administrator
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Silences"}}}}
        default: *error
    post:
      operationId: createSilence
      summary: Tell nobody of some alerts for a while. A member's subject must be a job of their own.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [for]
              properties:
                for: {type: string, example: 2h}
                rule: *text
                subject: {type: string, example: node/gpu1, description: It covers what is beneath it}
                comment: *text
      responses:
        "201": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Silence"}}}}
        default: *error
  /silences/{id}:
    parameters: *byId
    delete:
      operationId: removeSilence
      summary: End a silence early
      x-permission: user
      responses: *done

  /quotas:
    get:
      operationId: listQuotas
      summary: The quotas that bind the caller, or all for an administrator, with what is in use
      x-permission: user
      parameters:
        - *limit
        - *after
        - &ofGroup {name: group, in: query, schema: *text}
        - &ofUser {name: user, in: query, schema: *text}
        - &ofPool {name: pool, in: query, schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Quotas"}}}}
        default: *error
    patch:
      operationId: setQuota
      summary: Make or change the quota of a group or a user, in a pool or overall. Null removes a key.
      x-permission: administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QuotaRule"}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Quota"}}}}
        default: *error
    delete:
      operationId: removeQuota
      summary: Remove the quota of a group or a user; with no `pool`, the overall one
      x-permission: administrator
      parameters: [*ofGroup, *ofUser, *ofPool]
      responses: *done
  /policy:
    get:
      operationId: getPolicy
      summary: All the rules and the nodes, as the scheduler is given them
      x-permission: administrator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}}
        default: *error
  /slurm/room:
    get:
      operationId: listRoom
      summary: Each pool's part of each node, from which sbatch works out how many nodes to ask for
      x-permission: user
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  parts:
                    type: array
                    items:
                      type: object
                      properties:
                        node: *text
                        pool: *text
                        labels: {type: array, items: *text}
                        gpu_model: {type: string, nullable: true}
                        size: {$ref: "#/components/schemas/Amounts"}
                        free: {$ref: "#/components/schemas/Amounts"}
        default: *error
  /queue:
    get:
      operationId: getQueue
      summary: Everyone's pending jobs in the scheduler's order, with reasons and expected starts
      x-permission: user
      parameters:
        - {name: pool, in: query, schema: *text}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        default: *error
  /history:
    get:
      operationId: listHistory
      summary: Every attempt that was placed, by job and attempt. They outlive their jobs.
      x-permission: administrator
      parameters:
        - *limit
        - *after
        - {name: since, in: query, description: "Only those that had not ended by then: a time, or an age such as 7d", schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Attempts"}}}}
        default: *error

  /usage:
    get:
      operationId: getUsage
      summary: What was allocated and used in a period, of the caller and of the groups that they own. Administrators see all.
      x-permission: user
      parameters:
        - {name: by, in: query, schema: {type: string, enum: [user, group, pool, job, hour, day, month], default: user}}
        - {name: since, in: query, description: "A month, a day, a time or an age such as 7d. By default, the start of the period's last month.", schema: *text}
        - {name: until, in: query, description: "The same. The period ends as it begins, and at the latest now.", schema: *text}
        - {name: zone, in: query, description: "A time zone such as Asia/Shanghai, in place of the site's", schema: *text}
        - &usageUser {name: user, in: query, schema: *text}
        - &usageGroup {name: group, in: query, schema: *text}
        - &usagePool {name: pool, in: query, schema: *text}
        - {name: order, in: query, description: "The most first. `idle` leaves out what was not measured, and `allocated` leaves times in order.", schema: {type: string, enum: [allocated, idle], default: allocated}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50000, default: 2000}}
        - &exportFormat {name: format, in: query, description: "`csv` gives the items as a table", schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}, text/csv: {schema: *text}}}
        default: *error
  /statement:
    get:
      operationId: getStatement
      summary: A month's charges, of the caller and of the groups that they own. Administrators see all.
      x-permission: user
      parameters:
        - {name: month, in: query, description: "Such as 2030-01; by default, this one so far", schema: *text}
        - {name: by, in: query, description: Gives only a name and an amount for each, schema: {type: string, enum: [user, group]}}
        - *usageUser
        - *usageGroup
        - *usagePool
        - *exportFormat
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Statement"}}, text/csv: {schema: *text}}}
        default: *error
  /prices:
    get:
      operationId: listPrices
      summary: The past, present and future prices
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Prices"}}}}
        default: *error
    post:
      operationId: setPrice
      summary: Add a price, or replace the one of the same pool, resource and start
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [resource, price]
              properties:
                resource: &pricedItem {type: string, enum: [gpu, cpu, memory, storage]}
                price: &price {type: string, example: "2.50", description: "A decimal of at most 6 digits and 9 places, for one unit"}
                pool: {type: string, description: Without it the price is for every pool that has none of its own}
                start: &siteTime {type: string, description: "A month, a day or a time, in the site's zone unless it names one"}
                backdate: {type: boolean, description: Needed for a start before this month}
      responses:
        "201": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Price"}}}}
        default: *error
  /prices/{id}:
    parameters: *byId
    delete:
      operationId: removePrice
      summary: Remove a price, as if it had never been set
      x-permission: administrator
      parameters:
        - {name: backdate, in: query, description: Needed if it starts before this month, schema: *boolean}
      responses: *done
  /budgets:
    get:
      operationId: listBudgets
      summary: The budgets that bind the caller or the groups that they own. Administrators see all.
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Budgets"}}}}
        default: *error
    patch:
      operationId: setBudget
      summary: Make or change the budget of a group or a user; null puts a key back to its default
      x-permission: administrator
      description: >-
        From its warning on, the answer to a new job or a started environment has the header
        Berth-Warning. Once one that blocks is spent, those requests are 403.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                group: *text
                user: *text
                amount: &money {type: string, example: "1200.00", description: A decimal with two places}
                warn_percent: {type: integer, minimum: 1, maximum: 100, default: 80}
                block: *boolean
                email: {type: string, nullable: true}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Budget"}}}}
        default: *error
    delete:
      operationId: removeBudget
      summary: Remove the budget of a group or a user
      x-permission: administrator
      parameters: [*usageGroup, *usageUser]
      responses: *done
  /reservations:
    get:
      operationId: listReservations
      summary: Each term of the reservations of the caller's groups. Administrators see all.
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationTerms"}}}}
        default: *error
    post:
      operationId: createReservation
      summary: Guarantee GPUs to a group for a term, at a price for each GPU-hour. Give `end` or `months`.
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, group, gpus, price]
              properties:
                name: *text
                group: *text
                pool: *text
                gpus: *integer
                price: *price
                start: *siteTime
                end: *siteTime
                months: *integer
      responses:
        "201": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationTerm"}}}}
        default: *error
  /reservations/{name}/renew:
    parameters: *byName
    post:
      operationId: renewReservation
      summary: Add a term, from the end of the last or from now. Give `end` or `months`.
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                gpus: *integer
                price: *price
                end: *siteTime
                months: *integer
      responses:
        "201": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationTerm"}}}}
        default: *error
  /reservations/{name}/cancel:
    parameters: *byName
    post:
      operationId: cancelReservation
      summary: End the term that runs, and drop those that have not begun
      x-permission: administrator
      responses: *done

  /nodes/{name}:
    parameters: *byName
    get:
      operationId: getNode
      summary: One node
      x-permission: user
      responses: &oneNode
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: *error
    patch:
      operationId: changeNode
      summary: Change a node's labels, or the list of the data that it holds
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                labels:
                  type: object
                  description: Laid over those that it has; null removes one
                  additionalProperties: {type: string, nullable: true}
                data: {type: array, items: *text, description: "Replaces the list; what a job's `near` names"}
      responses: *oneNode
    delete:
      operationId: removeNode
      summary: Forget a node that has no agent and no jobs
      x-permission: administrator
      responses: *done
  /nodes/{name}/cordon:
    parameters: *byName
    post:
      operationId: cordonNode
      summary: Start no more jobs on a node
      x-permission: administrator
      responses: *oneNode
  /nodes/{name}/uncordon:
    parameters: *byName
    post:
      operationId: uncordonNode
      summary: End a cordon or a drain
      x-permission: administrator
      responses: *oneNode
  /nodes/{name}/quarantine:
    parameters: *byName
    post:
      operationId: quarantineNode
      summary: Keep new jobs off a node or one of its cards, until an administrator releases it
      x-permission: administrator
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                card: &cardOfNode {type: string, description: Its id or its index; by default the whole node}
                reason: *text
      responses: *oneNode
  /nodes/{name}/release:
    parameters: *byName
    post:
      operationId: releaseNode
      summary: End the quarantine of a card, or of a node and all its cards, and forget their strikes
      x-permission: administrator
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {card: *cardOfNode}}
      responses: *oneNode
  /nodes/{name}/checks:
    parameters: *byName
    post:
      operationId: checkNode
      summary: Check a node and its free cards, and answer when that is over
      description: What fails goes into quarantine. What passes leaves it, unless it waits for an administrator.
      x-permission: administrator
      responses: &checkReport
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/CheckReport"}}}}
        default: *error
  /nodes/{name}/drain:
    parameters: *byName
    post:
      operationId: drainNode
      summary: Cordon a node, and show it as draining until its last job has left
      x-permission: administrator
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {requeue: {type: boolean, description: Stop its jobs and queue them again}}
      responses: *oneNode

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

  /services:
    post:
      operationId: createService
      summary: Make a service, and start it
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - &serviceSettings {$ref: "#/components/schemas/ServiceSettings"}
                - {type: object, required: [name], properties: {name: *text}}
      responses:
        "201": &service {description: OK, content: {application/json: {schema: &aService {$ref: "#/components/schemas/Service"}}}}
        default: *error
    get:
      operationId: listServices
      summary: The caller's services
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: all, in: query, description: "For an administrator, everybody's", schema: *boolean}
        - {name: shared, in: query, description: Also those that are shared with the caller, schema: *boolean}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Services"}}}}
        default: *error
  /services/{name}:
    parameters: *byName
    get:
      operationId: getService
      summary: One service. Anybody but its owner names it USER%2FNAME.
      x-permission: user
      responses: &oneService {"200": *service, default: *error}
    patch:
      operationId: changeService
      summary: Change its settings. A null removes a key. A change to what replicas are made from begins a rolling update.
      x-permission: user
      parameters: [{name: replace, in: query, description: The body has all that replicas are made from, schema: *boolean}]
      requestBody: {content: {application/json: {schema: *serviceSettings}}}
      responses: *oneService
    delete:
      operationId: removeService
      summary: Remove it, with its tokens and history. Its replicas are stopped at once.
      x-permission: user
      responses: *done
  /services/{name}/start:
    parameters: *byName
    post:
      operationId: startService
      summary: Start it; or if it is failing, try again at once
      x-permission: user
      responses: *oneService
  /services/{name}/stop:
    parameters: *byName
    post:
      operationId: stopService
      summary: Stop it. It keeps its URL and its tokens.
      x-permission: user
      responses: *oneService
  /services/{name}/restart:
    parameters: *byName
    post:
      operationId: restartService
      summary: Roll out a copy of its revision
      x-permission: user
      responses: *oneService
  /services/{name}/rollback:
    parameters: *byName
    post:
      operationId: rollBackService
      summary: Roll out a copy of an earlier revision, or call off an update
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {to: {type: integer, description: By default the last that served before}}}
      responses: *oneService
  /services/{name}/shares:
    parameters: *byName
    put:
      operationId: shareService
      summary: For its owner. Let a user, a group or everybody see it, try it and make tokens, which end with the share.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {user: *text, group: *text, public: *boolean, access: {type: string, enum: [none, use], default: use}}
      responses: *oneService
  /services/{name}/try:
    parameters: *byName
    post:
      operationId: tryService
      summary: Send the body to the service, and get up to 4 MiB of its answer as data
      x-permission: user
      parameters:
        - {name: path, in: query, description: With its query, schema: {type: string, default: /}}
        - {name: method, in: query, description: "By default POST, or with no body GET", schema: *text}
        - {name: type, in: query, description: The body's media type, schema: *text}
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceAnswer"}}}}
        default: *error
  /services/{name}/revisions:
    parameters: *byName
    get:
      operationId: listServiceRevisions
      summary: Its revisions, the newest first
      x-permission: user
      parameters: [*limit, *after]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceRevisions"}}}}
        default: *error
  /services/{name}/events:
    parameters: *byName
    get:
      operationId: listServiceEvents
      summary: What has happened to it, the newest first
      x-permission: user
      parameters: [*limit, *after]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceEvents"}}}}
        default: *error
  /services/{name}/jobs:
    parameters: *byName
    get:
      operationId: listServiceJobs
      summary: The jobs of its replicas and of the last 20 that have ended, the newest first. Logs and readings are theirs.
      x-permission: user
      parameters: [*limit, *after]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceJobs"}}}}
        default: *error
  /services/{name}/traffic:
    parameters: *byName
    get:
      operationId: getServiceTraffic
      summary: Its requests and their latency, in steps of ten seconds or more
      x-permission: user
      parameters: [{name: since, in: query, description: "A time, or an age of up to 7d", schema: {type: string, default: 1h}}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceTraffic"}}}}
        default: *error
  /services/{name}/tokens:
    parameters: *byName
    post:
      operationId: createServiceToken
      summary: Make a token for its URL
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: *text, expires: {type: string, example: 30d}}}
      responses:
        "201": {description: OK, content: {application/json: {schema: &serviceToken {$ref: "#/components/schemas/ServiceToken"}}}}
        default: *error
    get:
      operationId: listServiceTokens
      summary: Its tokens; for a guest, only those that the guest made
      x-permission: user
      parameters: [*limit, *after]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceTokens"}}}}
        default: *error
  /services/{name}/tokens/{id}:
    parameters: [*name, {name: id, in: path, required: true, schema: *integer}]
    delete:
      operationId: revokeServiceToken
      summary: Revoke a token, and cut off the requests that use it
      x-permission: user
      responses: *done
  /environments:
    post:
      operationId: createEnvironment
      summary: Make an environment, and queue its first start
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - &settings {$ref: "#/components/schemas/EnvironmentSettings"}
                - type: object
                  required: [name]
                  properties:
                    name: *text
                    from: {type: string, description: "An environment, a removed one, or NAME@SNAPSHOT, to start as a copy of"}
      responses:
        "201": &environment {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Environment"}}}}
        default: *error
    get:
      operationId: listEnvironments
      summary: The caller's environments
      x-permission: user
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/after"}
        - {name: all, in: query, description: "For an administrator, everybody's", schema: {type: boolean}}
        - {name: removed, in: query, description: Those that have been removed instead, schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Environments"}}}}
        default: *error
  /environments/dry-run:
    post:
      operationId: tryEnvironment
      summary: When an environment with these settings would start
      x-permission: user
      requestBody: {content: {application/json: {schema: *settings}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: *error
  /environments/{name}:
    parameters: *byName
    get:
      operationId: getEnvironment
      summary: One environment, for its owner or an administrator, who names it USER%2FNAME
      x-permission: user
      responses: &oneEnvironment {"200": *environment, default: *error}
    patch:
      operationId: changeEnvironment
      summary: Change its settings. A null removes a key. CPUs and memory change while it runs.
      x-permission: user
      parameters:
        - {name: restart, in: query, description: "With `later`, nothing changes before its next start", schema: {type: string, enum: [needed, always, later], default: needed}}
        - {name: replace, in: query, description: The body is all of its settings, schema: {type: boolean}}
      requestBody: {content: {application/json: {schema: *settings}}}
      responses: *oneEnvironment
    delete:
      operationId: removeEnvironment
      summary: Remove a stopped environment. Its layers stay for a week, and its settings for good.
      x-permission: user
      parameters: [{name: purge, in: query, description: "Keep nothing, also of one that was removed earlier", schema: {type: boolean}}]
      responses: *done
  /environments/{name}/start:
    parameters: *byName
    post:
      operationId: startEnvironment
      summary: Queue a start, unless it waits or runs already
      x-permission: user
      responses: *oneEnvironment
  /environments/{name}/stop:
    parameters: *byName
    post:
      operationId: stopEnvironment
      summary: Save its layer, and then stop it. If saving fails it runs on, unless `force`.
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: &force {type: object, properties: {force: {type: boolean}}}
      responses: *oneEnvironment
  /environments/{name}/restart:
    parameters: *byName
    post:
      operationId: restartEnvironment
      summary: Stop it, and queue a start
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: *force
      responses: *oneEnvironment
  /environments/{name}/extend:
    parameters: *byName
    post:
      operationId: extendEnvironment
      summary: Keep the policy from stopping it for that long from now
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {for: {type: string, example: 4h}}}
      responses: *oneEnvironment
  /environments/{name}/snapshots:
    parameters: *byName
    post:
      operationId: snapshotEnvironment
      summary: Keep its image and layer under a name, by default the time
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: *text}}
      responses: *oneEnvironment
  /environments/{name}/snapshots/{id}:
    parameters:
      - {name: name, in: path, required: true, schema: *text}
      - {name: id, in: path, required: true, schema: {type: integer}}
    delete:
      operationId: removeEnvironmentSnapshot
      summary: Remove a snapshot
      x-permission: user
      responses: *oneEnvironment
  /environments/{name}/restore:
    parameters: *byName
    post:
      operationId: restoreEnvironment
      summary: Go back to a snapshot, restarting if it runs. What it had becomes `before-restore`.
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [snapshot], properties: {snapshot: *text}}
      responses: *oneEnvironment
  /environments/{name}/save:
    parameters: *byName
    post:
      operationId: saveEnvironment
      summary: Make an image of it, or of NAME@SNAPSHOT, with all that is installed there
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [image], properties: {image: {type: string, example: "trainer:v2"}}}
      responses: &oneImage
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Image"}}}}
        default: *error
  /environment-policy:
    get:
      operationId: getEnvironmentPolicy
      summary: When environments are warned and stopped
      x-permission: user
      responses: &environmentPolicy
        "200": &policyBody {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EnvironmentPolicy"}}}}
        default: *error
    patch:
      operationId: changeEnvironmentPolicy
      summary: Change that. A null puts a key back to its default.
      x-permission: administrator
      requestBody: *policyBody
      responses: *environmentPolicy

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
      summary: The images that the caller owns, or that are shared with them or public
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: repository, in: query, description: Only its versions. An administrator may name any., schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Images"}}}}
        default: *error
  /images/{name}:
    parameters: *byName
    get:
      operationId: getImage
      summary: An image that the caller may pull. A slash in a name is written %2F.
      x-permission: user
      responses: *oneImage
    put:
      operationId: importImage
      summary: Import a docker or OCI archive under this name, such as trainer:v2 or vision/trainer
      x-permission: user
      requestBody: *tar
      responses: *oneImage
    delete:
      operationId: removeImage
      summary: Remove the name. The layers go once no job refers to them.
      x-permission: user
      responses: *done
  /images/{name}/archive:
    parameters: *byName
    get:
      operationId: downloadImage
      summary: The image as an archive that both docker and OCI tools load
      x-permission: user
      responses: &archive
        "200": {description: OK, content: {application/x-tar: {schema: *binary}}}
        default: *error
  /repositories:
    get:
      operationId: listRepositories
      summary: The image repositories that the caller may pull from
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Repositories"}}}}
        default: *error
  /repositories/{name}:
    parameters: *byName
    get:
      operationId: getRepository
      summary: One of them
      x-permission: user
      responses: &oneRepository
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Repository"}}}}
        default: *error
    patch:
      operationId: changeRepository
      summary: As its owner, make it public or private, or set what a user or a group may do
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                public: *boolean
                user: *text
                group: *text
                access: {type: string, enum: [none, pull, push], default: pull}
      responses: *oneRepository
    delete:
      operationId: removeRepository
      summary: As its owner, remove it with all its versions
      x-permission: user
      responses: *done
  /volumes:
    get:
      operationId: listVolumes
      summary: The volumes that are open to the caller
      x-permission: user
      parameters: [*limit, *after, {name: all, in: query, description: Everybody's; for administrators, schema: *boolean}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Volumes"}}}}
        default: *error
    post:
      operationId: createVolume
      summary: Make a volume. `path`, `claim`, `gid`, `user` and the quota are for administrators.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - &volumeSettings {$ref: "#/components/schemas/VolumeSettings"}
                - type: object
                  required: [name]
                  properties:
                    name: *text
                    public: {type: boolean, description: Everybody may read it}
                    path: {type: string, description: An existing folder; with `claim` where the server sees that}
                    claim: {type: string, description: A PersistentVolumeClaim in the workers' namespace}
                    gid: {type: integer, description: The group through which its users reach the files there}
      responses:
        "201": &volume {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: *error
  /volumes/{name}:
    parameters: &byVolume [&volumeName {name: name, in: path, required: true, description: "`home` is the caller's own, and USER%2Fhome another's", schema: *text}]
    get:
      operationId: getVolume
      summary: One of them
      x-permission: user
      responses: &oneVolume {"200": *volume, default: *error}
    patch:
      operationId: changeVolume
      summary: As its owner, change its schedule of copies; as an administrator, also its owner and quota
      x-permission: user
      requestBody: {required: true, content: {application/json: {schema: *volumeSettings}}}
      responses: *oneVolume
    delete:
      operationId: removeVolume
      summary: As its owner, remove it. Files at a `path` or on a `claim` stay.
      x-permission: user
      parameters: [{name: force, in: query, description: Also if it has files or copies, schema: *boolean}]
      responses: *done
  /volumes/{name}/shares:
    parameters: *byVolume
    patch:
      operationId: shareVolume
      summary: As its owner, set what one user, one group or everybody may do
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {user: *text, group: *text, public: *boolean, access: {type: string, enum: [none, read, write], default: read}}
      responses: *oneVolume
  /volumes/{name}/measure:
    parameters: *byVolume
    post:
      operationId: measureVolume
      summary: Count its files now. It is 202 if that is not done within `wait`.
      x-permission: user
      parameters: &waiting [{$ref: "#/components/parameters/wait"}]
      responses: {"200": *volume, "202": *volume, default: *error}
  /volumes/{name}/files:
    parameters: *byVolume
    get:
      operationId: listVolumeFiles
      summary: What is at a path, and if that is a folder, a page of what is in it
      x-permission: user
      parameters:
        - &inVolume {name: path, in: query, description: From the volume's top. It may be any bytes., schema: *text}
        - {name: follow, in: query, description: If it is a link then what that leads to, schema: *boolean}
        - &entriesLimit {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 20000, default: 1000}}
        - *after
      responses: &volumeEntries
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeEntries"}}}}
        default: *error
    delete:
      operationId: removeVolumeFile
      summary: Delete a file, a link or a folder
      x-permission: user
      parameters: [*inVolume, {name: recursive, in: query, description: Also a folder's contents, schema: *boolean}]
      responses: *done
  /volumes/{name}/folders:
    parameters: *byVolume
    post:
      operationId: makeVolumeFolder
      summary: Make a folder and those on the way to it, unless they exist
      x-permission: user
      parameters: [*inVolume]
      responses: *done
  /volumes/{name}/links:
    parameters: *byVolume
    post:
      operationId: makeVolumeLink
      summary: Make a symbolic link at `path` whose text is `to`
      x-permission: user
      parameters: &fromAndTo [*inVolume, {name: to, in: query, schema: *text}]
      responses: *done
  /volumes/{name}/move:
    parameters: *byVolume
    post:
      operationId: moveVolumeFile
      summary: Give `path` the new path `to`, which must be free
      x-permission: user
      parameters: *fromAndTo
      responses: *done
  /volumes/{name}/content:
    parameters: *byVolume
    get:
      operationId: getVolumeContent
      summary: A file's bytes, always as an attachment. It takes one Range, and If-Range with its ETag.
      x-permission: user
      parameters: [*inVolume]
      responses:
        "200": &bytes {description: OK, content: {application/octet-stream: {schema: *binary}}}
        "206": *bytes
        default: *error
    put:
      operationId: putVolumeContent
      summary: Upload a file, in pieces of up to 8 MiB
      description: >-
        The piece that reaches `size` gives the file its name, and is answered with 201. An `offset` of 0
        begins anew. Any other must be what the server has, or it is 409 and the message starts with
        "offset: ". A wrong checksum is 400, starts with "sha256: ", and stores nothing of the piece.
      x-permission: user
      parameters:
        - *inVolume
        - &wholeSize {name: size, in: query, description: Of the whole file; by default the body's, schema: *integer}
        - &offset {name: offset, in: query, schema: *integer}
        - {name: sha256, in: query, description: Of the file from its start to this piece's end; optional for a file in one piece, schema: *text}
        - {name: mode, in: query, description: Its permissions as a decimal number, schema: {type: integer, default: 420}}
        - {name: modified, in: query, description: In milliseconds since 1970, schema: *integer}
      requestBody: {required: true, content: {application/octet-stream: {schema: *binary}}}
      responses:
        "200": &uploaded {description: OK, content: {application/json: {schema: {type: object, properties: {offset: *integer, complete: *boolean}}}}}
        "201": *uploaded
        default: *error
  /volumes/{name}/upload:
    parameters: *byVolume
    get:
      operationId: getVolumeUpload
      summary: How far the caller has got with a file of that path and size
      x-permission: user
      parameters: [*inVolume, *wholeSize]
      responses: {"200": *uploaded, default: *error}
  /volumes/{name}/checksum:
    parameters: *byVolume
    get:
      operationId: getVolumeChecksum
      summary: The SHA-256 of a file, or of a stretch of it
      x-permission: user
      parameters: [*inVolume, *offset, {name: length, in: query, schema: *integer}]
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {type: object, properties: {sha256: *text, size_bytes: *integer, version: {type: string, description: The file's ETag}}}
        default: *error
  /volumes/{name}/archive:
    parameters: *byVolume
    get:
      operationId: getVolumeArchive
      summary: A file or a folder, as a tar that is made while it is sent
      x-permission: user
      parameters: [*inVolume]
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: *binary}}}
        default: *error
  /volumes/{name}/pack:
    parameters: *byVolume
    post:
      operationId: packInVolume
      summary: Have `path` packed as the new file `to`, whose ending gives the format
      x-permission: user
      parameters: *fromAndTo
      responses: &taskBegun
        "202": &volumeTask {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTask"}}}}
        default: *error
  /volumes/{name}/unpack:
    parameters: *byVolume
    post:
      operationId: unpackInVolume
      summary: Have the archive `path` unpacked into the folder `to`, or beside itself
      x-permission: user
      parameters: *fromAndTo
      responses: *taskBegun
  /volumes/{name}/tasks:
    parameters: *byVolume
    get:
      operationId: listVolumeTasks
      summary: Its last hundred tasks, newest first, for those who may write to it
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeTasks"}}}}
        default: *error
  /volumes/{name}/tasks/{id}:
    parameters: &byVolumeAndId [*volumeName, {name: id, in: path, required: true, schema: *integer}]
    get:
      operationId: getVolumeTask
      summary: One of them, once it has ended or `wait` is over
      x-permission: user
      parameters: *waiting
      responses: {"200": *volumeTask, default: *error}
    delete:
      operationId: cancelVolumeTask
      summary: Cancel it, as its user or the volume's owner
      x-permission: user
      responses: *done
  /volumes/{name}/copies:
    parameters: *byVolume
    get:
      operationId: listVolumeCopies
      summary: Its copies, newest first. All that concerns copies is for its owners.
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VolumeCopies"}}}}
        default: *error
    post:
      operationId: copyVolume
      summary: Have a copy made now
      x-permission: user
      responses: *taskBegun
  /volumes/{name}/copies/{id}:
    parameters: *byVolumeAndId
    delete:
      operationId: removeVolumeCopy
      summary: Have a copy removed
      x-permission: user
      responses: *taskBegun
  /volumes/{name}/copies/{id}/files:
    parameters: *byVolumeAndId
    get:
      operationId: listCopiedFiles
      summary: As for the volume's files, but in the copy
      x-permission: user
      parameters: [*inVolume, *entriesLimit, *after]
      responses: *volumeEntries
  /volumes/{name}/copies/{id}/restore:
    parameters: *byVolumeAndId
    post:
      operationId: restoreVolumeCopy
      summary: Have the copy's `path`, or all of it, put back in its place or at `to`
      x-permission: user
      parameters: *fromAndTo
      responses: *taskBegun
  /volumes/{name}/copies/{id}/verify:
    parameters: *byVolumeAndId
    post:
      operationId: verifyVolumeCopy
      summary: Have all of the copy read and checked
      x-permission: user
      responses: *taskBegun
  /image-quotas:
    get:
      operationId: listImageQuotas
      summary: What the images of the caller and their groups take, or everybody's for an administrator
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImageQuotas"}}}}
        default: *error
    patch:
      operationId: setImageQuota
      summary: Set the quota of a user or a group. With no size it is the site's `image_quota`.
      x-permission: administrator
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {user: *text, group: *text, size: {type: string, example: 500G}}}
      responses: *done
  /models:
    get:
      operationId: listModels
      summary: The models that the caller owns or has been given
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {next: {type: string, nullable: true}, items: {type: array, items: {$ref: "#/components/schemas/Model"}}}}}}}
        default: *error
  /models/{name}:
    parameters: *byName
    get:
      operationId: getModel
      summary: One model, with its versions
      x-permission: user
      responses: &oneModel
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}}
        default: *error
    patch:
      operationId: changeModel
      summary: For its owner. `owner` is for administrators.
      x-permission: user
      requestBody: &artifactChanges
        required: true
        content: {application/json: {schema: {type: object, properties: {description: *text, owner: *text}}}}
      responses: *oneModel
    delete:
      operationId: removeModel
      summary: For its owner, unless a version is in use
      x-permission: user
      parameters: &forcesModel [{name: force, in: query, description: Also if a service needs it to roll back, schema: *boolean}]
      responses: *done
  /models/{name}/shares:
    parameters: *byName
    put:
      operationId: shareModel
      summary: For its owner. Set the access of a user, a group or everybody.
      x-permission: user
      requestBody: &artifactShare
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {user: *text, group: *text, public: *boolean, access: {type: string, enum: [none, use, write], default: use}}
      responses: *oneModel
  /models/{name}/versions:
    parameters: *byName
    post:
      operationId: registerModel
      summary: Add a version, and the model if it is new, from a job's or a volume's files. It answers once they are copied.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - &modelDetails {$ref: "#/components/schemas/ModelDetails"}
                - type: object
                  properties:
                    job: {type: integer, description: "By itself: what it has written to its working directory, or else its newest checkpoint"}
                    sweep: {type: string, description: "Instead of a job: its best run's"}
                    checkpoint: {type: string, description: "A name, @ID, or `latest`"}
                    path: {type: string, description: "A file or a folder in that checkpoint, or else in the job's working directory"}
                    volume: {type: string, description: "VOLUME:PATH, instead of a job"}
      responses:
        "201": &modelVersion {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ModelVersion"}}}}
        default: *error
  /models/{name}/upload:
    parameters: *byName
    post:
      operationId: uploadModel
      summary: Add a version, and the model if it is new, from a tar archive or one file
      x-permission: user
      parameters:
        - {name: file, in: query, description: The body is one file of this name, schema: *text}
        - {name: framework, in: query, schema: *text}
        - {name: notes, in: query, schema: *text}
        - {name: metrics, in: query, description: "NAME=VALUE, with commas between", schema: *text}
        - {name: alias, in: query, description: With commas between, schema: *text}
        - {name: dry_run, in: query, description: "Only check the rest of the query and the caller's right, with no body", schema: *boolean}
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses: {"201": *modelVersion, "204": {description: After a dry run}, default: *error}
  /templates:
    get:
      operationId: listTemplates
      summary: The templates that the caller owns or has been given
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {next: {type: string, nullable: true}, items: {type: array, items: {$ref: "#/components/schemas/Template"}}}}}}}
        default: *error
  /templates/{name}:
    parameters: *byName
    get:
      operationId: getTemplate
      summary: One template, with its versions. To run it, give POST /jobs the keys `template` and `param`.
      x-permission: user
      responses: &oneTemplate
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Template"}}}}
        default: *error
    patch:
      operationId: changeTemplate
      summary: For its owner. `owner` is for administrators.
      x-permission: user
      requestBody: *artifactChanges
      responses: *oneTemplate
    delete:
      operationId: removeTemplate
      summary: For its owner
      x-permission: user
      responses: *done
  /templates/{name}/shares:
    parameters: *byName
    put:
      operationId: shareTemplate
      summary: For its owner. Set the access of a user, a group or everybody.
      x-permission: user
      requestBody: *artifactShare
      responses: *oneTemplate
  /templates/{name}/versions:
    parameters: *byName
    post:
      operationId: saveTemplate
      summary: Add a version, and the template if it is new. Here `param` declares, as NAME, NAME=DEFAULT or NAME:TYPE=DEFAULT.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/JobSpec"}
                - {type: object, properties: {job: &baseJob {type: integer, description: A job to start from}, notes: *text}}
      responses:
        "201": &templateVersion {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TemplateVersion"}}}}
        default: *error
  /template-versions/{name}:
    parameters: [{name: name, in: path, required: true, description: "NAME for the latest, or NAME:VERSION", schema: *text}]
    get:
      operationId: getTemplateVersion
      summary: One version
      x-permission: user
      responses: {"200": *templateVersion, default: *error}
    delete:
      operationId: removeTemplateVersion
      summary: For its owner. A template goes with its last version.
      x-permission: user
      responses: *done
  /comparison:
    get:
      operationId: getComparison
      summary: Up to 50 jobs, or versions of templates, side by side
      x-permission: user
      parameters:
        - {name: jobs, in: query, description: Ids with commas between, schema: *text}
        - {name: templates, in: query, description: "Or NAME:VERSION, likewise", schema: *text}
        - {name: all, in: query, description: Also the settings that do not differ, schema: *boolean}
      responses:
        "200":
          description: Each `values` has a member for each of the items, which is null where that has none
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: {type: array, items: {type: object, properties: {job: *integer, name: *text, state: *text}}}
                  settings: {type: array, items: {type: object, properties: {key: *text, values: {type: array, items: {type: string, nullable: true}}}}}
                  metrics: {type: array, items: {type: object, properties: {key: *text, values: {type: array, items: {type: number, nullable: true}}}}}
        default: *error
  /sweeps:
    get:
      operationId: listSweeps
      summary: The caller's sweeps, or for an administrator everyone's; the newest first
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {next: {type: string, nullable: true}, items: {type: array, items: {$ref: "#/components/schemas/Sweep"}}}}}}}
        default: *error
    post:
      operationId: createSweep
      summary: Start a sweep, unless any of its runs would be refused. `name` is the sweep's.
      description: >-
        Here `param` has for each parameter a value, a list of values, or a range {min, max, log}. As
        text that is NAME=A,B,C or NAME=MIN..MAX or NAME=MIN..MAX:log.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: "#/components/schemas/JobSpec"}
                - &sweepChanges {type: object, properties: {concurrency: {type: integer, description: 0 for no limit}, maximize: *text, minimize: *text}}
                - type: object
                  required: [name]
                  properties:
                    job: *baseJob
                    random: {type: integer, description: How many runs to draw in place of the grid}
                    seed: *integer
                    csv: {type: string, description: A table with a run in each row}
                    halving_step: *integer
                    halving_factor: {type: integer, default: 2}
      responses:
        "201": &sweep {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sweep"}}}}
        default: *error
  /sweeps/{name}:
    parameters: &bySweep [{name: name, in: path, required: true, description: An id or the name of the caller's newest sweep of that name, schema: *text}]
    get:
      operationId: getSweep
      summary: One sweep, with its runs
      x-permission: user
      responses: &oneSweep {"200": *sweep, default: *error}
    patch:
      operationId: changeSweep
      summary: Change its concurrency, or its metric unless it stops runs early
      x-permission: user
      requestBody: {required: true, content: {application/json: {schema: *sweepChanges}}}
      responses: *oneSweep
    delete:
      operationId: removeSweep
      summary: Remove one that is not running. Its jobs stay.
      x-permission: user
      responses: *done
  /sweeps/{name}/stop:
    parameters: *bySweep
    post:
      operationId: stopSweep
      summary: Stop its jobs, and submit no more
      x-permission: user
      responses: *oneSweep
  /sweeps/{name}/start:
    parameters: *bySweep
    post:
      operationId: startSweep
      summary: Go on with the runs that it has not submitted
      x-permission: user
      responses: *oneSweep
  /model-versions/{name}:
    parameters: &byModelVersion [{name: name, in: path, required: true, description: "NAME for the latest, NAME:VERSION or NAME:ALIAS", schema: *text}]
    get:
      operationId: getModelVersion
      summary: One version, with its files
      x-permission: user
      responses: &oneModelVersion {"200": *modelVersion, default: *error}
    patch:
      operationId: changeModelVersion
      summary: For those who may write to the model. Metrics and aliases add to those that it has.
      x-permission: user
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*modelDetails, {type: object, properties: {remove_alias: {oneOf: [*texts, *text]}}}]}}}
      responses: *oneModelVersion
    delete:
      operationId: removeModelVersion
      summary: For its owner, unless it has an alias or is in use. A model goes with its last version.
      x-permission: user
      parameters: *forcesModel
      responses: *done
  /model-versions/{name}/archive:
    parameters: *byModelVersion
    get:
      operationId: downloadModelVersion
      summary: Its files as a tar archive, each checked against its SHA-256
      x-permission: user
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: {type: string, format: binary}}}}
        default: *error
  /datasets:
    get:
      operationId: listDatasets
      summary: Every dataset, with what the caller may do with it
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Datasets"}}}}
        default: *error
    post:
      operationId: createDataset
      summary: Make a dataset. It has its first version, or a `problem`, once `listing` is null.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - &datasetSettings {$ref: "#/components/schemas/DatasetSettings"}
                - {type: object, required: [name, sources], properties: {name: *text}}
      responses:
        "201": &dataset {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Dataset"}}}}
        default: *error
  /datasets/{name}:
    parameters: &byDataset [{name: name, in: path, required: true, schema: *text}]
    get:
      operationId: getDataset
      summary: One dataset, with its versions and shares
      x-permission: user
      responses: &oneDataset {"200": *dataset, default: *error}
    patch:
      operationId: changeDataset
      summary: For its owner. New sources are listed as by a refresh. `pinned` and `owner` are for administrators.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [*datasetSettings, {type: object, properties: {pinned: *boolean, owner: *text}}]}
      responses: *oneDataset
    delete:
      operationId: removeDataset
      summary: For its owner, unless a job that has not ended uses it
      x-permission: user
      responses: *done
  /datasets/{name}/refresh:
    parameters: *byDataset
    post:
      operationId: refreshDataset
      summary: For its owner. Begin to list the sources, for a new version if they have changed.
      x-permission: user
      responses: {"202": *dataset, default: *error}
  /datasets/{name}/shares:
    parameters: *byDataset
    put:
      operationId: shareDataset
      summary: For its owner. Set the access of a user, a group or everybody, which also answers requests.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                user: *text
                group: *text
                public: *boolean
                access: {type: string, enum: [none, use, download], description: "By default what the user asked for, or else use"}
      responses: *oneDataset
  /datasets/{name}/request:
    parameters: *byDataset
    put:
      operationId: requestDataset
      summary: Ask for access, or with `none` withdraw that
      x-permission: user
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {access: {type: string, enum: [none, use, download], default: use}, message: *text}}
      responses: *oneDataset
  /datasets/{name}/decline:
    parameters: *byDataset
    post:
      operationId: declineDatasetRequest
      summary: For its owner
      x-permission: user
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [user], properties: {user: *text}}}}}
      responses: *oneDataset
  /datasets/{name}/warm:
    parameters: *byDataset
    post:
      operationId: warmDataset
      summary: Begin to fetch a version, by default the latest. Each node's `warm_up` tells how that goes.
      x-permission: user
      requestBody: &cacheChoice
        content:
          application/json:
            schema: &nodesAndVersion
              type: object
              properties: {nodes: {type: array, items: *text, description: By default all}, version: *integer}
      responses: {"202": {description: OK, content: {application/json: {schema: *nodesAndVersion}}}, default: *error}
  /datasets/{name}/evict:
    parameters: *byDataset
    post:
      operationId: evictDataset
      summary: For its owner. Remove a version, by default all, from the caches, and end its warm-ups.
      x-permission: user
      requestBody: *cacheChoice
      responses: *oneDataset
  /datasets/{name}/files:
    parameters: *byDataset
    get:
      operationId: listDatasetFiles
      summary: A folder's entries in order, or one file's
      x-permission: user
      parameters:
        - &datasetVersion {name: version, in: query, schema: *integer}
        - &datasetPath {name: path, in: query, schema: *text}
        - {name: offset, in: query, schema: *integer}
        - {name: limit, in: query, schema: {type: integer, default: 1000, maximum: 1000}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: *integer
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name: *text
                        kind: {type: string, enum: [folder, file, link]}
                        size_bytes: {type: integer, nullable: true}
                        modified_at: {type: string, nullable: true}
        default: *error
  /datasets/{name}/download:
    parameters: *byDataset
    get:
      operationId: downloadDataset
      summary: A file or a folder as a tar archive, for those who may download it
      x-permission: user
      parameters: [*datasetVersion, *datasetPath]
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: {type: string, format: binary}}}}
        default: *error
  /caches:
    get:
      operationId: listCaches
      summary: What the cache of each connected node holds
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Caches"}}}}
        default: *error
  /image-imports:
    get:
      operationId: listImageImports
      summary: The caller's imports since the server started, or everybody's for an administrator; newest first
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImageImports"}}}}
        default: *error
    post:
      operationId: beginImageImport
      summary: Begin to copy an image from an outside registry. The password is not kept.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [source]
              properties:
                source: {type: string, example: "python:3.12"}
                name: {type: string, description: By default the last part of the source}
                username: *text
                password: *text
      responses: &importBegun
        "202": &imageImport {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImageImport"}}}}
        default: *error
  /image-imports/{id}:
    parameters: *byId
    get:
      operationId: getImageImport
      summary: How far it is
      x-permission: user
      responses: {"200": *imageImport, default: *error}
    delete:
      operationId: cancelImageImport
      summary: Give it up, unless it is being stored already, and forget it
      x-permission: user
      responses: *done
  /image-presets:
    get:
      operationId: listImagePresets
      summary: The catalogue of images that a job can name in one word
      x-permission: user
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImagePresets"}}}}
        default: *error
    post:
      operationId: createImagePreset
      summary: Add a preset
      x-permission: administrator
      requestBody: &presetRule
        required: true
        content: {application/json: {schema: {type: object, properties: {name: *text, title: *text, image: *text}}}}
      responses:
        "201": &preset {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImagePreset"}}}}
        default: *error
  /image-presets/{name}:
    parameters: *byName
    get:
      operationId: getImagePreset
      summary: One preset
      x-permission: user
      responses: &onePreset {"200": *preset, default: *error}
    patch:
      operationId: changeImagePreset
      summary: Change its title or its image
      x-permission: administrator
      requestBody: *presetRule
      responses: *onePreset
    delete:
      operationId: removeImagePreset
      summary: Remove it. The site's copy of its image stays.
      x-permission: administrator
      responses: *done
  /image-presets/{name}/preload:
    parameters: *byName
    post:
      operationId: preloadImagePreset
      summary: Begin to copy its image to the site, unless it is there, and then to every node
      x-permission: administrator
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {username: *text, password: *text, nodes: {type: boolean, default: true}}}
      responses: *importBegun
  /bundle:
    get:
      operationId: exportBundle
      summary: The presets, the site's copies of their images and the tools folder, for a site with no internet
      x-permission: administrator
      parameters: [{name: presets, in: query, description: "Only these, with commas between them", schema: *text}]
      responses: *archive
    put:
      operationId: importBundle
      summary: Take in such an archive. It replaces presets and tools of the same names.
      x-permission: administrator
      requestBody: *tar
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties: {presets: *integer, images: {type: array, items: {$ref: "#/components/schemas/Image"}}, tools: *boolean}
        default: *error

  /jobs:
    get:
      operationId: listJobs
      summary: The jobs that the caller may see, newest first
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: offset, in: query, description: "Skip so many, in place of `after`", schema: *integer}
        - {name: total, in: query, description: Also count all that match, schema: *boolean}
        - {name: state, in: query, description: States with commas between them, schema: *text}
        - {name: user, in: query, schema: *text}
        - {name: name, in: query, description: "The exact name; * matches any text", schema: *text}
        - {name: search, in: query, description: "In any case: part of the name or of the user's name, or the whole id", schema: *text}
        - *ofPool
        - {name: fields, in: query, description: "Only these keys, with commas between them", schema: *text}
        - {name: omit, in: query, description: Leave out the keys that are null or false, schema: {type: string, enum: [empty]}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: *error
    post:
      operationId: submitJob
      summary: Submit a job. It is durable when this answers.
      x-permission: user
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: &spec
        content:
          application/json: {schema: {$ref: "#/components/schemas/JobSpec"}}
          application/yaml: {schema: {$ref: "#/components/schemas/JobSpec"}}
      responses: &submitted
        "201": &job {description: The job, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        "200": *job
        default: *error
  /jobs/batch:
    post:
      operationId: submitJobs
      summary: Submit up to 1,000 jobs, all or none. An error starts with "document N".
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                jobs: {type: array, items: {$ref: "#/components/schemas/JobSpec"}}
                yaml: {type: string, description: Or a document for each}
      responses:
        "201": {description: In the order given, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {type: object, properties: {id: *integer, name: *text}}}}}}}}
        default: *error
  /jobs/dry-run:
    post:
      operationId: tryJob
      summary: What would become of this submission. Nothing is stored; one that would be refused is refused.
      x-permission: user
      requestBody: *spec
      responses: &explained
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: *error
  /jobs/{id}:
    parameters: *byId
    get:
      operationId: getJob
      summary: One job. With `version` and `wait`, answers as soon as it has another version.
      x-permission: job-view
      parameters: [{name: version, in: query, schema: *integer}, &wait {$ref: "#/components/parameters/wait"}]
      responses: &oneJob {"200": *job, default: *error}
    patch:
      operationId: changeJob
      summary: Change a job's time limit or priority
      description: >-
        Whoever may operate the job can change its time limit, within its pool's max_time and short of
        a maintenance window; administrators can pass both. An owner of its group, or of one above it,
        can change its priority even without seeing it, and is then answered only with id, group,
        state, priority and a null user.
      x-permission: user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                time: {type: string, example: 4h}
                priority: &priority {type: string, enum: [normal, high, highest, urgent]}
      responses: *oneJob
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
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                from: {type: string, description: "Resume from this checkpoint and not the newest: NAME or @ID"}
                fresh: {type: boolean, description: Resume from no checkpoint}
                hold: {type: boolean, description: Queue it held}
      responses: *oneJob
  /slurm/jobs/{id}:
    parameters: *byId
    patch:
      operationId: updateSlurmJob
      summary: What `scontrol update` changes beyond the time limit and the priority
      description: "`begin`, `pool`, `group` and `dependency` need a pending job. `comment` and `dependency` need one from Slurm's commands."
      x-permission: job-operate
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: *text
                comment: *text
                dependency: {type: string, description: As --dependency; empty for none}
                begin: *text
                pool: *text
                group: *text
                requeue: {type: boolean, description: The job's `auto_restart`}
                array_limit: {type: integer, description: On the running tasks of the job's array; 0 for none}
      responses: *oneJob
  /jobs/{id}/steps:
    parameters: *byId
    post:
      operationId: recordStep
      summary: Record the start or the end of one of srun's steps
      description: A job of Slurm's commands calls this itself. Steps are only shown, by sacct and squeue.
      x-permission: job-own
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [attempt, step, name, nodes, tasks, cpus, started_ms]
              properties:
                attempt: {type: integer, description: It has to be the current one}
                step: {type: integer, minimum: 0, maximum: 39999}
                name: {type: string}
                nodes: {type: string, example: "gpu[08-10]"}
                tasks: {type: integer}
                cpus: {type: integer, description: On all its nodes}
                started_ms: {type: integer, description: Since the Unix epoch}
                finished_ms: {type: integer, description: 0 while it runs}
                exit_code: {type: integer}
                signal: {type: integer}
                cancelled: {type: boolean}
      responses: *done
  /jobs/{id}/checks:
    parameters: *byId
    post:
      operationId: checkJob
      summary: Check a running job's cards and network, and answer when that is over
      description: The job runs on. Only what gives wrong data goes into quarantine.
      x-permission: job-operate
      responses: *checkReport
  /jobs/{id}/hold:
    parameters: *byId
    post:
      operationId: holdJob
      summary: Keep a pending job from starting
      x-permission: job-operate
      responses: *oneJob
  /jobs/{id}/release:
    parameters: *byId
    post:
      operationId: releaseJob
      summary: End a hold. Only an administrator can end an administrator's.
      x-permission: job-operate
      responses: *oneJob
  /jobs/{id}/first:
    parameters: *byId
    post:
      operationId: putJobFirst
      summary: Put a pending job at the front of its pool's queue
      x-permission: administrator
      responses: *oneJob
  /jobs/{id}/why:
    parameters: *byId
    get:
      operationId: explainJob
      summary: Why a job waits, until when, and what would start now
      x-permission: job-view
      responses: *explained
  /jobs/{id}/curves:
    parameters: *byId
    get:
      operationId: getCurves
      summary: The numbers that a job has reported, with all its attempts in one curve for each name
      x-permission: job-view
      parameters:
        - {name: points, in: query, description: The most in each curve, schema: {type: integer, minimum: 1, maximum: 10000, default: 500}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Curves"}}}}
        default: *error
  /jobs/{id}/clone:
    parameters: *byId
    post:
      operationId: cloneJob
      summary: Submit the same spec and code as the caller's own job, with the body laid over it. Dependencies and `begin` are not inherited.
      x-permission: job-operate
      parameters:
        - {$ref: "#/components/parameters/idempotencyKey"}
        - name: replace
          in: query
          description: The body is the whole spec. It may name the original's snapshot, and an unchanged image stays pinned.
          schema: *boolean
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
      parameters:
        - &attempt {name: attempt, in: query, description: The latest by default, schema: *integer}
        - &worker {name: worker, in: query, description: Its rank; 0 by default, schema: *integer}
        - {name: download, in: query, description: Have a browser save it as a file, schema: *boolean}
      responses:
        "200": {description: OK, content: {text/plain: {schema: *binary}}}
        default: *error
  /jobs/{id}/log/window:
    parameters: *byId
    get:
      operationId: getJobLogWindow
      summary: Some lines of one worker's output, by number
      x-permission: job-view
      parameters:
        - *attempt
        - *worker
        - {name: line, in: query, description: "The first, from 0. If it is negative or absent, the window is at the end.", schema: *integer}
        - {name: count, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LogWindow"}}}}
        default: *error
  /jobs/{id}/log/matches:
    parameters: *byId
    get:
      operationId: findInJobLog
      summary: The numbers of the lines that have some text, in any case and whatever their colours
      x-permission: job-view
      parameters: [*attempt, *worker, {name: text, in: query, required: true, schema: {type: string, maxLength: 1024}}]
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties: {lines: {type: array, items: *integer, description: The first 10000}, total: *integer}
        default: *error
  /jobs/{id}/workers:
    parameters: *byId
    get:
      operationId: listJobWorkers
      summary: All the workers of one attempt; none until it is placed
      x-permission: job-view
      parameters: [*attempt]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Workers"}}}}
        default: *error
  /jobs/{id}/log/part:
    parameters: *byId
    get:
      operationId: getJobLogPart
      summary: Up to 1 MiB of output, for following. With `wait`, answers when there is some or the attempt is over.
      x-permission: job-view
      parameters:
        - *attempt
        - *worker
        - *wait
        - {name: offset, in: query, description: In bytes; 0 by default, schema: *integer}
        - {name: tail, in: query, description: Start this many lines before the end instead, schema: *integer}
        - {name: remarks_seen, in: query, description: Also answer once the attempt has more remarks than this, schema: *integer}
      responses:
        "200":
          description: The bytes. The next offset is Berth-Offset plus their count.
          headers:
            Berth-Offset: {description: Where they start; past `offset` if output was dropped, schema: *integer}
            Berth-Complete: {description: "true if nothing will ever follow them", schema: *boolean}
            Berth-Remarks: {description: "How many things Berth has noticed about the attempt, such as findings", schema: *integer}
            Berth-Remark: {description: "The first past remarks_seen, percent-encoded", schema: *text}
          content: {text/plain: {schema: *binary}}
        default: *error
  /jobs/{id}/log/lines:
    parameters: *byId
    post:
      operationId: readJobLogLines
      summary: About 1 MiB of whole lines, of all workers in order of arrival, or those that a search finds. Changes nothing.
      x-permission: job-view
      parameters:
        - *attempt
        - {name: worker, in: query, description: Only this rank; all by default, schema: *integer}
        - *wait
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                cursor: {type: string, description: From the last answer for the same attempt and workers}
                tail: {type: integer, maximum: 1000000, description: With no cursor; start this many lines before the end}
                follow: {type: boolean, description: Read on as the logs grow. Else they end where they did at the first request.}
                remarks_seen: {type: integer, description: Also answer with the attempt's remarks after so many}
                grep: {type: string, maxLength: 1024, description: A Perl-compatible regular expression}
                fixed: {type: boolean, description: The pattern is plain text}
                ignore_case: *boolean
                invert: {type: boolean, description: Find the lines that do not match}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LogLines"}}}}
        default: *error
  /jobs/{id}/checkpoints:
    parameters: *byId
    get:
      operationId: listCheckpoints
      summary: A job's checkpoints, newest first
      x-permission: job-view
      parameters: *paging
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Checkpoints"}}}}
        default: *error
  /jobs/{id}/checkpoints/{name}:
    parameters: &byCheckpoint
      - {name: id, in: path, required: true, schema: *integer}
      - {name: name, in: path, required: true, description: "A name, for the newest complete one of that name; or @ID", schema: *text}
    get:
      operationId: getCheckpoint
      summary: One checkpoint, with its `parts`
      x-permission: job-view
      responses: &oneCheckpoint
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Checkpoint"}}}}
        default: *error
    patch:
      operationId: changeCheckpoint
      summary: Pin a checkpoint, so that newer ones do not replace it, or unpin it
      x-permission: job-operate
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [pinned], properties: {pinned: *boolean}}
      responses: *oneCheckpoint
    delete:
      operationId: removeCheckpoint
      summary: Remove a checkpoint that is neither pinned nor in use
      x-permission: job-own
      responses: *done
  /jobs/{id}/checkpoints/{name}/files:
    parameters: *byCheckpoint
    get:
      operationId: downloadCheckpoint
      summary: A checkpoint as a tar with one top folder. It breaks off at a file that does not match its checksum.
      x-permission: job-operate
      parameters:
        - {name: worker, in: query, description: "Only this worker's files. Without it, the lowest rank that has a path gives it.", schema: *integer}
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: *binary}}}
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
      parameters: [*worker]
      responses: *upgraded
  /jobs/{id}/apps/{name}:
    parameters:
      - {name: id, in: path, required: true, description: For an environment its `job`, schema: *integer}
      - {name: name, in: path, required: true, description: An app or the number of a port, schema: *text}
    post:
      operationId: openApp
      summary: Start a web app in a job or an environment unless it runs, and get its address
      description: >-
        It is 409 if the job is not running, or if the app is missing or has ended. An app that is a
        `viewer` also opens for a job that has ended, in a small job of its own.
      x-permission: job-operate
      parameters:
        - *worker
        - {name: path, in: query, description: Where in the app the link leads, schema: {type: string, default: /}}
        - *wait
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/OpenedApp"}}}}
        default: *error
  /apps:
    get:
      operationId: listApps
      summary: The web apps that the site offers
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Apps"}}}}
        default: *error

  /ssh:
    get:
      operationId: describeSsh
      summary: Where the SSH server is, and its host key. Log in to it as USER+ENVIRONMENT.
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ssh"}}}}
        default: *error
  /ssh/connection:
    get:
      operationId: connectSsh
      summary: Reach the SSH server over a WebSocket, whose binary messages are the stream's pieces
      description: The client still has to log in with a key.
      x-permission: user
      responses: *upgraded
  /ssh/keys:
    get:
      operationId: listSshKeys
      summary: The caller's public keys, or for an administrator another user's
      x-permission: user
      parameters: [*limit, *after, {name: user, in: query, schema: *text}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SshKeys"}}}}
        default: *error
    post:
      operationId: addSshKey
      summary: Let a public key into the caller's environments
      x-permission: user-in-person
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: {type: string, description: "One key, as OpenSSH's line or RFC 4716's block"}
                name: {type: string, description: By default the key's comment}
      responses:
        "201": {description: Created, content: {application/json: {schema: {$ref: "#/components/schemas/SshKey"}}}}
        default: *error
  /ssh/keys/{id}:
    parameters: *byId
    delete:
      operationId: removeSshKey
      summary: Remove a key, or as an administrator anybody's, and end its connections
      x-permission: user-in-person
      responses: *done

  /series:
    get:
      operationId: getSiteSeries
      summary: The whole site's readings over time, as totals
      x-permission: user
      parameters: &ranged
        - {name: range, in: query, description: live is five minutes, schema: {type: string, enum: [live, 1h, 1d, 7d, 30d], default: 1h}}
      responses: &series
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Series"}}}}
        default: *error
  /nodes/{name}/series:
    parameters: *byName
    get:
      operationId: getNodeSeries
      summary: A node's readings over time, and each of its cards'
      x-permission: user
      parameters: *ranged
      responses: *series
  /jobs/{id}/series:
    parameters: *byId
    get:
      operationId: getJobSeries
      summary: A job's readings over all its attempts, as totals; or one worker's, and each of its cards'
      x-permission: job-view
      parameters:
        - {name: range, in: query, description: all is its whole life, schema: {type: string, enum: [live, 1h, 1d, 7d, 30d, all], default: all}}
        - {name: worker, in: query, description: Its rank, schema: *integer}
      responses: *series
  /jobs/{id}/findings:
    parameters: *byId
    get:
      operationId: listJobFindings
      summary: What diagnosis has found in the current attempt, and then how it uses what it holds
      x-permission: job-view
      parameters:
        - {name: all, in: query, description: The diagnoses of earlier attempts too; the latest 100, schema: *boolean}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}}
        default: *error
  /jobs/{id}/stacks:
    parameters: *byId
    get:
      operationId: getJobStacks
      summary: What each worker's processes were doing when an attempt hung
      x-permission: job-operate
      parameters:
        - &hungAttempt {name: attempt, in: query, description: The latest that hung by default, schema: *integer}
        - {name: worker, in: query, description: Only the one of this rank, schema: *integer}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Stacks"}}}}
        default: *error
  /jobs/{id}/flight-recorder:
    parameters: *byId
    get:
      operationId: downloadFlightRecorder
      summary: PyTorch's record of each rank's collectives when an attempt hung, as a tar
      x-permission: job-operate
      parameters: [*hungAttempt]
      responses:
        "200": {description: OK, content: {application/x-tar: {schema: *binary}}}
        default: *error
  /jobs/{id}/goodput:
    parameters: *byId
    get:
      operationId: getJobGoodput
      summary: Its time training, against what was lost to queueing, restarts and repeated work
      x-permission: job-view
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Goodput"}}}}
        default: *error
  /slurm/jobs:
    get:
      operationId: listSlurmJobs
      summary: The jobs that the caller may see, as Slurm's commands show them, oldest first
      description: Each filter is a list with commas between. A page may be short, or empty, and still have a `next`.
      x-permission: user
      parameters:
        - *limit
        - *after
        - {name: id, in: query, description: "Such as 12, 12_3 or 12_[1-4]. An array's id stands for all its tasks.", schema: *text}
        - {name: user, in: query, schema: *text}
        - {name: name, in: query, schema: *text}
        - {name: account, in: query, schema: *text}
        - {name: partition, in: query, schema: *text}
        - {name: qos, in: query, schema: *text}
        - {name: state, in: query, description: "Slurm's, long or short", schema: *text}
        - {name: node, in: query, description: Placed on any of these, schema: *text}
        - {name: since, in: query, description: Not those that ended before this time, schema: *text}
        - {name: until, in: query, description: Not those that were first submitted after this time, schema: *text}
        - {name: unfinished, in: query, schema: *boolean}
        - {name: fold, in: query, description: Like tasks of an array that have not run are one item, schema: *boolean}
        - {name: with, in: query, description: "Any of details, attempts, steps and usage", schema: *text}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SlurmJobs"}}}}
        default: *error
  /map:
    get:
      operationId: getMap
      summary: Every node and card, with who holds it and how much is really used
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Map"}}}}
        default: *error
  /status:
    get:
      operationId: getStatus
      summary: How the server's own parts fare. Cheap enough to read every few seconds.
      x-permission: user
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Checks"}}}}
        default: *error
  /metrics:
    get:
      operationId: getMetrics
      summary: The latest readings for Prometheus, of nodes, cards and the running jobs that the caller may see
      x-permission: user
      servers: [{url: /}, {url: /api/v1}]
      responses:
        "200": {description: OK, content: {text/plain: {schema: *text}}}
        default: *error

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session:
      type: apiKey
      in: cookie
      name: berth-session
      description: >-
        Set by POST /session. Its name ends with the port, unless that is the scheme's own, and starts
        with __Host- under TLS. It works only from the server's own origin, and every request but GET
        must also carry the session's `csrf` in the header Berth-CSRF.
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
        sends_mail: *boolean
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
        state: {type: string, enum: [ready, cordoned, draining, drained]}
        labels: {type: object, additionalProperties: *text}
        data: *texts
        simulated: *boolean
        cpus: &number {type: number}
        free_cpus: *number
        memory_bytes: *integer
        free_memory_bytes: *integer
        disk_bytes: *integer
        free_disk_bytes: *integer
        pools:
          type: array
          description: Each pool's part of it. CPUs are after overcommit.
          items:
            type: object
            properties: {name: *text, cpus: *number, free_cpus: *number, memory_bytes: *integer, free_memory_bytes: *integer}
        cluster: {type: string, nullable: true, description: Null under the local engine}
        cluster_labels: {type: object, additionalProperties: *text, description: "Its labels in Kubernetes, which jobs can ask for too"}
        accelerator: {type: string, nullable: true, description: "The kind of its cards, on Kubernetes"}
        unavailable: {type: string, nullable: true, description: "Why it takes no jobs now, whatever its `state`"}
        quarantined: {type: boolean, description: "Quarantine keeps all jobs from it. On Kubernetes one card's does."}
        quarantines: &quarantines
          type: array
          items:
            type: object
            properties:
              card: {type: string, nullable: true, description: Null for the whole node}
              reason: *text
              by: {type: string, nullable: true, description: The administrator who put it there}
              since: {type: string, format: date-time}
              strikes: {type: integer, description: Faults with less than a day between them}
              next_check_at: {type: string, format: date-time, nullable: true, description: Null if it waits for an administrator}
              finding: {type: string, nullable: true, description: Why it failed its last check}
        taken:
          type: object
          description: By pods that are not Berth's workers, and cards that are out of order
          properties: {gpus: *number, cpus: *number, memory_bytes: *integer}
        readings:
          type: array
          description: The latest from its kind's telemetry command. What a card does not report is null.
          items:
            type: object
            properties:
              id: *text
              model: *maybeText
              memory_bytes: {type: integer, nullable: true}
              used_memory_bytes: {type: integer, nullable: true}
              utilisation: {type: number, nullable: true, description: In percent}
              temperature: {type: number, nullable: true, description: In degrees Celsius}
              power: {type: number, nullable: true, description: In watts}
        gpus:
          type: array
          items:
            type: object
            properties:
              id: *text
              index: *integer
              model: *text
              memory_bytes: *integer
              island: &island {type: integer, description: Cards with the same number above 0 are joined by NVLink}
              numa: *integer
              simulated: *boolean
              pool: *maybeText
              free: {type: boolean, description: No job holds any of it}
              free_fraction: *number
              quarantined: *boolean
              mig: {type: boolean, description: Only for a MIG instance}
              instance: {type: integer, description: "On the local engine, its number within the card of that index"}
              resource: {type: string, description: "On Kubernetes, the instance's own resource"}
              taken: {type: boolean, description: Such an instance is out of order or has someone else's pod}
    CheckReport:
      type: object
      properties:
        passed: *boolean
        results:
          type: array
          items:
            type: object
            properties:
              check: {type: string, description: "burn, bandwidth, all_reduce_perf, sensors, driver, or a name of the site's"}
              round: {type: integer, nullable: true}
              node: *text
              card: *maybeText
              peer: {type: string, nullable: true, description: The node at the other end of a trial}
              outcome: {type: string, enum: [passed, skipped, unsure, slow, missing, failed, wrong]}
              rate: {type: number, nullable: true}
              unit: *maybeText
              detail: *maybeText
              quarantined: {type: boolean, description: For this result}
              text: {type: string, description: All this as a line}
    User:
      type: object
      properties:
        name: *text
        role: *siteRole
        uid: *integer
        gid: *integer
        disabled: *boolean
        has_password: *boolean
        source: *userSource
        email: {type: string, nullable: true, description: Shown only to the user and to administrators}
        urgent: *urgent
        groups: *texts
        created_at: &time {type: string, format: date-time}
    Group:
      type: object
      properties: {name: *text, owners: *texts, members: *texts, parent: *parent, weight: *weight, created_at: *time}
    Amounts:
      type: object
      properties: {gpus: *number, cpus: *number, memory_bytes: *integer}
    PoolRule:
      type: object
      description: "`name` is required to create one. Numbers and booleans may be given as text, and a list of one as that one."
      properties:
        name: *text
        purpose: &purpose {type: string, enum: [training, development, serving]}
        cluster: {type: string, description: The cluster whose nodes it takes; by default the home cluster}
        nodes: {type: array, items: *text, description: The nodes that it takes}
        gpu_model: {type: string, description: The cards that it takes by model}
        gpu_indexes: {type: array, items: *integer, description: The cards that it takes by number}
        groups: {type: array, items: *text, description: Who may use it; everyone if empty}
        gpu_sharing: {type: integer, default: 16, description: Jobs on one card at most}
        gpu_throttle:
          type: boolean
          default: false
          description: Hold the sharers of a contended card to their parts of its time
        cpu_overcommit: {type: number, default: 1}
        default_time: {type: string, example: 4h}
        max_time: {type: string, example: 2d}
        order: &order {type: string, enum: [fair-share, round-robin, fifo]}
        backfill: {type: boolean, default: true}
        fullest_first: {type: boolean, default: false}
        lend_to: *texts
        lend_hours: {type: string, default: always, example: "20:00-08:00"}
        spares: {type: integer, default: 0, description: Nodes kept for jobs that lose hardware}
        hold_survivors:
          type: string
          default: 10m
          description: How long such a job keeps the room that it has left
        fabric: &fabric {type: string, enum: [ethernet, infiniband, roce]}
        roce_gid_index: {type: integer, default: 3, description: NCCL_IB_GID_INDEX on RoCE}
        roce_traffic_class: {type: integer, default: 106, description: NCCL_IB_TC on RoCE}
        network_interface: {type: string, description: NCCL_SOCKET_IFNAME}
    Pool:
      type: object
      properties:
        name: *text
        purpose: *purpose
        cluster: {type: string, nullable: true, description: Null for the home cluster}
        nodes: *texts
        gpu_model: *maybeText
        gpu_indexes: &integers {type: array, items: *integer}
        groups: *texts
        gpu_sharing: *integer
        gpu_throttle: *boolean
        cpu_overcommit: *number
        default_time: *maybeText
        max_time: *maybeText
        order: *order
        backfill: *boolean
        fullest_first: *boolean
        lend_to: *texts
        lend_hours: *text
        spares: *integer
        spare_nodes: {type: array, items: *text, description: The nodes that are spare now}
        hold_survivors: *text
        fabric: *fabric
        roce_gid_index: *integer
        roce_traffic_class: *integer
        network_interface: *maybeText
        size: &someAmounts {$ref: "#/components/schemas/Amounts"}
        used: *someAmounts
        running: *integer
        queued: *integer
    SizeRule: &sizeSchema
      type: object
      description: Each key is the job's key of that name, and is absent unless it is set.
      properties:
        name: *text
        gpus: *number
        gpu_memory: *text
        gpu_model: *text
        cpus: *number
        memory: *text
        disk: *text
    Size: *sizeSchema
    WindowRule: &windowSchema
      type: object
      properties:
        name: *text
        start: *time
        end: *time
        nodes: {type: array, items: *text, description: All if empty}
    Window: *windowSchema
    QuotaRule:
      type: object
      description: Name either `group` or `user`. Numbers may be given as text.
      properties:
        group: *maybeText
        user: *maybeText
        pool: {type: string, nullable: true, description: Null for overall}
        guaranteed_gpus: &maybeNumber {type: number, nullable: true}
        guaranteed_cpus: *maybeNumber
        guaranteed_memory: &maybeSize {type: string, nullable: true, example: 64G}
        max_gpus: *maybeNumber
        max_cpus: *maybeNumber
        max_memory: *maybeSize
        max_job_gpus: *maybeNumber
        max_job_cpus: *maybeNumber
        max_job_memory: *maybeSize
        max_running: &maybeInteger {type: integer, nullable: true}
        max_queued: *maybeInteger
        max_environments: *maybeInteger
    Quota:
      type: object
      description: What is not set is null.
      properties:
        group: *maybeText
        user: *maybeText
        pool: {type: string, nullable: true, description: Null for overall}
        guaranteed_gpus: *maybeNumber
        guaranteed_cpus: *maybeNumber
        guaranteed_memory: *maybeSize
        max_gpus: *maybeNumber
        max_cpus: *maybeNumber
        max_memory: *maybeSize
        max_job_gpus: *maybeNumber
        max_job_cpus: *maybeNumber
        max_job_memory: *maybeSize
        max_running: *maybeInteger
        max_queued: *maybeInteger
        max_environments: *maybeInteger
        used: *someAmounts
        used_preemptible: *someAmounts
        running: *integer
        queued: *integer
        environments: *integer
    Policy:
      type: object
      properties:
        policy: {type: object, description: "{pools, groups, quotas, windows, grace, utc_offset_s}, each rule as it was given"}
        nodes:
          type: array
          items:
            type: object
            properties:
              name: *text
              cluster: {type: string, nullable: true, description: Null for the home cluster}
              accelerator: *maybeText
              cpus: *number
              memory_bytes: *integer
              disk_bytes: *integer
              labels: {type: array, items: *text, description: Each key=value}
              data: *texts
              cordoned: *boolean
              gpus:
                type: array
                items:
                  type: object
                  properties: {id: *text, index: *integer, model: *text, memory_bytes: *integer, island: *island, numa: *integer, simulated: *boolean}
    Session:
      type: object
      properties:
        user: *maybeText
        role: {type: string, nullable: true, enum: [administrator, member, null]}
        csrf: {type: string, nullable: true, description: For the header Berth-CSRF; null without the cookie}
        setup_needed: {type: boolean, description: No enabled user has a way to sign in yet but a token}
        provider: {type: string, nullable: true, description: The label of the site's OpenID provider}
    Token:
      type: object
      properties:
        id: *integer
        user: *text
        name: *text
        token: {type: string, description: Only when it is made}
        created_at: *time
        expires_at: &maybeTime {type: string, format: date-time, nullable: true}
    Ssh:
      type: object
      properties:
        host: {type: string, nullable: true, description: Null if it is the API's own}
        port: {type: integer, nullable: true, description: Null if there is only /ssh/connection}
        host_key: {type: string, description: Its type and its base64}
        fingerprint: *text
    SshKey:
      type: object
      properties: {id: *integer, name: *text, fingerprint: *text, key: *text, created_at: *time}
    Secret:
      type: object
      properties: {name: *text, updated_at: *time}
    Snapshot:
      type: object
      properties: {id: {type: string, description: The archive's SHA-256 in hexadecimal}, size_bytes: *integer}
    Image:
      type: object
      properties:
        name: {type: string, description: "As the caller would write it, without their own name and `:latest`"}
        repository: *text
        tag: *text
        digest: {type: string, description: Of its configuration. Jobs are pinned to this.}
        manifest_digest: {type: string, nullable: true, description: By which the registry knows it}
        archive_sha256: {type: string, description: Empty unless it was imported from an archive}
        source: {type: string, nullable: true, description: Its name in the registry that it was imported from}
        size_bytes: {type: integer, description: Unpacked}
        created_at: *time
    ImageImport:
      type: object
      properties:
        id: *integer
        user: *text
        source: *text
        name: *text
        state: {type: string, enum: [waiting, copying, storing, succeeded, failed]}
        done_bytes: *integer
        total_bytes: {type: integer, nullable: true, description: Compressed}
        problem: *maybeText
        jobs: {type: array, items: *integer, description: That have nodes fetch a preset's image}
        created_at: *time
    ImagePreset:
      type: object
      properties:
        name: *text
        title: *text
        image: *text
        copy: {type: string, nullable: true, description: "The site's copy of it, which jobs then get"}
        digest: *maybeText
        size_bytes: {type: integer, nullable: true}
    Repository:
      type: object
      properties:
        name: *text
        user: {type: string, nullable: true, description: "Its owner is a user, a group, or with neither the site"}
        group: *maybeText
        public: *boolean
        access: {type: string, enum: [pull, push, own], description: The caller's}
        shares:
          type: array
          description: Empty unless the caller owns it
          items: {type: object, properties: {user: *maybeText, group: *maybeText, access: {type: string, enum: [pull, push]}}}
        versions: *integer
        stored_bytes: *integer
        updated_at: *maybeTime
    ModelDetails:
      type: object
      properties:
        framework: {type: string, description: By default from the names of its files}
        notes: *text
        metrics: {oneOf: [{type: object, additionalProperties: {type: number, nullable: true}}, *texts, *text], description: By name or as NAME=VALUE. No value removes one.}
        alias: {oneOf: [*texts, *text], description: Each leaves the version that had it}
    ModelVersion:
      type: object
      properties:
        name: {type: string, description: The model's}
        version: *integer
        aliases: *texts
        digest: {type: string, description: The SHA-256 of the list of its files}
        files: *integer
        bytes: *integer
        framework: &textOrNone {type: string, nullable: true}
        metrics: &modelMetrics {type: object, additionalProperties: {type: number}}
        notes: *textOrNone
        lineage: &modelLineage
          type: object
          description: As it was at registration. An upload has only `source`, and a volume's files also `volume` and `path`.
          properties:
            source: {type: string, enum: [job, volume, upload]}
            volume: *text
            path: *textOrNone
            checkpoint: *textOrNone
            job: *integer
            job_name: *text
            user: *text
            attempt: *integer
            image: *textOrNone
            image_digest: *textOrNone
            from_env: *textOrNone
            snapshot: *textOrNone
            command: *texts
            env: {type: object, nullable: true, additionalProperties: *text}
            datasets: {type: array, nullable: true, items: *text}
            volumes: {type: array, nullable: true, items: *text}
            model: *textOrNone
            template: *textOrNone
            sweep: {type: integer, nullable: true}
            parameters: {type: object, nullable: true, additionalProperties: true}
        created_by: *text
        created_at: *text
        used_by: {type: array, items: *text, description: Empty but for its owner. This and the next are not in a model's `versions`}
        contents: {type: array, items: {type: object, properties: {path: *text, bytes: *integer, sha256: *text}}}
    Model:
      type: object
      description: "`version` to `updated_at` are the latest version's."
      properties:
        name: *text
        owner: *text
        description: *textOrNone
        access: &artifactAccess {type: string, enum: [none, use, write, own]}
        public: *artifactAccess
        shares: &artifactShares
          type: array
          description: Empty but for its owner
          items: {type: object, properties: {user: *textOrNone, group: *textOrNone, access: *artifactAccess}}
        created_at: *text
        warnings: {type: array, items: *text, description: "After a change of its shares: the services that this stopped, and the jobs that run on without one"}
        aliases: {type: object, additionalProperties: *integer}
        version: *integer
        digest: *text
        files: *integer
        bytes: *integer
        framework: *textOrNone
        metrics: *modelMetrics
        notes: *textOrNone
        lineage: *modelLineage
        created_by: *text
        updated_at: *text
        versions: {type: array, description: Newest first; not in listings, items: {$ref: "#/components/schemas/ModelVersion"}}
    Parameter:
      type: object
      properties:
        type: {type: string, enum: [int, float, bool, string]}
        default: &parameterValue {oneOf: [{type: number}, *boolean, *text]}
        choices: {type: array, items: *parameterValue}
        min: {type: number}
        max: {type: number}
        description: *text
    TemplateVersion:
      type: object
      properties: &templateVersionKeys
        name: {type: string, description: The template's}
        version: *integer
        spec: &blueprint {type: object, additionalProperties: true, description: "A job's keys, with {{NAME}} where values go"}
        parameters: {type: object, additionalProperties: {$ref: "#/components/schemas/Parameter"}}
        job: {type: integer, nullable: true, description: That it was saved from}
        notes: *textOrNone
        created_by: *text
        created_at: *text
    Template:
      type: object
      description: With the keys of its latest version
      properties:
        <<: *templateVersionKeys
        owner: *text
        description: *textOrNone
        access: *artifactAccess
        public: *artifactAccess
        shares: *artifactShares
        updated_at: *text
        versions: {type: array, description: Newest first; not in listings, items: {$ref: "#/components/schemas/TemplateVersion"}}
    Sweep:
      type: object
      properties:
        id: *integer
        name: *text
        user: *text
        state: {type: string, enum: [running, finished, stopped]}
        problem: {type: string, nullable: true, description: Why its next run is refused}
        template: *textOrNone
        search: {type: string, enum: [grid, random, list]}
        seed: &integerOrNone {type: integer, nullable: true}
        concurrency: *integerOrNone
        metric: *textOrNone
        goal: {type: string, nullable: true, description: maximize or minimize}
        halving_step: *integerOrNone
        halving_factor: *integerOrNone
        total: *integer
        counts: {type: object, additionalProperties: *integer, description: Of its runs by their state}
        best:
          type: object
          nullable: true
          description: Of the runs that have succeeded
          properties: &sweepRunKeys
            number: *integer
            job: *integerOrNone
            state: {type: string, description: "Its job's; or waiting, halved or removed"}
            parameters: {type: object, additionalProperties: *parameterValue}
            step: *integerOrNone
            metrics: {type: object, additionalProperties: {type: number, nullable: true}, description: The latest of each}
            halved_step: *integerOrNone
        created_at: *text
        ended_at: *textOrNone
        spec: *blueprint
        runs: {type: array, description: This and `spec` are not in listings, items: {type: object, properties: *sweepRunKeys}}
    DatasetSettings:
      type: object
      properties:
        sources: &datasetSources
          type: array
          description: A text may stand for a source that has only a location
          items:
            type: object
            required: [location]
            properties:
              location: {type: string, description: "/PATH, volume:NAME/PATH, s3://BUCKET/PREFIX or [s]webhdfs://HOST:PORT/PATH"}
              at: {type: string, description: Its folder in the dataset}
              endpoint: *text
              region: *text
              virtual_host: *boolean
              credentials: {type: string, description: The name of a secret of the owner's}
              user: {type: string, description: For HDFS}
        description: *text
        cache: &cacheTier {type: string, enum: [disk, memory]}
        cache_size: {type: string, example: 200G, description: 0 for no limit}
    CachedCopy:
      type: object
      description: What one node has of a version. Traffic is since its berth-cache started.
      properties:
        <<: &copyKeys
          tier: {type: string, nullable: true}
          cached_bytes: *integer
          in_use: *boolean
          read_bytes: *integer
          source_bytes: *integer
          peer_bytes: *integer
        node: *text
        problem: {type: string, nullable: true, description: The latest failure of a read}
        warm_up:
          type: object
          nullable: true
          description: The latest. One that is running on a copy not in use was interrupted.
          properties:
            state: {type: string, enum: [running, done, failed]}
            checked_bytes: {type: integer, description: It rises to the version's size}
            problem: {type: string, nullable: true}
    Dataset:
      type: object
      description: "`version` to `cached` are the latest version's. Only its owner gets sources, a problem, shares and others' requests."
      properties:
        name: *text
        owner: *text
        description: {type: string, nullable: true}
        access: &datasetAccess {type: string, enum: [none, use, download, own]}
        public: *datasetAccess
        cache: *cacheTier
        cache_size_bytes: {type: integer, nullable: true}
        pinned: *boolean
        listing: {type: object, nullable: true, description: What a listing that is under way has found, properties: {files: *integer, bytes: *integer}}
        problem: {type: string, nullable: true, description: Why the last listing failed}
        sources: *datasetSources
        created_at: *text
        version: {type: integer, nullable: true}
        digest: {type: string, nullable: true}
        files: {type: integer, nullable: true}
        bytes: {type: integer, nullable: true}
        cached: &cachedCopies {type: array, items: {$ref: "#/components/schemas/CachedCopy"}}
        requests:
          type: array
          items:
            type: object
            properties: {user: *text, access: *datasetAccess, message: {type: string, nullable: true}, declined: *boolean, created_at: *text}
        shares:
          type: array
          description: This and the next are not in listings
          items:
            type: object
            properties: {user: {type: string, nullable: true}, group: {type: string, nullable: true}, access: *datasetAccess}
        versions:
          type: array
          description: Newest first
          items:
            type: object
            properties:
              version: *integer
              digest: *text
              files: *integer
              bytes: *integer
              left_out: *integer
              left_out_examples: *texts
              created_at: *text
              cached: *cachedCopies
    Datasets: {type: object, properties: {next: {type: string, nullable: true}, items: {type: array, items: {$ref: "#/components/schemas/Dataset"}}}}
    Caches:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            properties:
              node: *text
              running: *boolean
              disk: &tierUse {type: object, nullable: true, properties: {capacity_bytes: *integer, used_bytes: *integer}}
              memory: *tierUse
              copies:
                type: array
                items:
                  type: object
                  properties:
                    <<: *copyKeys
                    bytes: *integer
                    pinned: *boolean
                    datasets: {type: array, items: {type: object, properties: {name: *text, version: *integer}}}
                    sources:
                      type: array
                      description: Only for administrators
                      items: {type: object, properties: {address: *text, bytes: *integer}}
    VolumeSettings:
      type: object
      description: Null puts a quota or a schedule back to its default.
      properties:
        user: {type: string, description: Its owner is a user or a group}
        group: *text
        max_size: {type: string, nullable: true, example: 500G, description: 0 for no limit}
        max_files: *maybeInteger
        copy_every: {type: string, nullable: true, example: 1d}
        copy_keep: *maybeInteger
    Volume:
      type: object
      properties:
        name: *text
        kind: {type: string, enum: [home, personal, group]}
        user: *maybeText
        group: *maybeText
        access: {type: string, enum: [read, write, own], description: The caller's}
        public: {type: string, enum: [none, read, write], description: Everybody's}
        shares:
          type: array
          description: Empty unless the caller owns it
          items: {type: object, properties: {user: *maybeText, group: *maybeText, access: {type: string, enum: [read, write]}}}
        path: {type: string, nullable: true, description: One in the data folder is shown only to administrators}
        claim: *maybeText
        gid: *maybeInteger
        created_at: *time
        used_bytes: {type: integer, nullable: true, description: Null for a claim that the server cannot see}
        used_files: *maybeInteger
        max_bytes: *maybeInteger
        max_files: *maybeInteger
        over_quota: *boolean
        measured_at: *maybeTime
        measure_problem: {type: string, nullable: true, description: Why some files could not be counted}
        label_projects: {type: array, items: *text, description: Those whose images it has; empty unless the caller owns it}
        can_copy: {type: boolean, description: The site has a second location and the server sees the files}
        copy_every_seconds: *maybeInteger
        copy_keep: *integer
        copied_at: {type: string, format: date-time, nullable: true, description: When its newest copy last matched it}
        copy_problem: {type: string, nullable: true, description: Why the last try failed}
    VolumeEntry:
      type: object
      properties:
        name: {type: string, description: With any bytes that are not UTF-8 replaced}
        escaped_name: {type: string, description: Exact and percent-encoded}
        kind: {type: string, enum: [file, folder, link, partial, other]}
        size_bytes: *integer
        mode: *integer
        modified_at: *maybeTime
        target: {type: string, nullable: true, description: Of a link}
        escaped_target: *maybeText
    VolumeEntries:
      type: object
      properties:
        entry: &volumeEntry {$ref: "#/components/schemas/VolumeEntry"}
        items: {type: array, items: *volumeEntry}
        next: *maybeText
    VolumeTask:
      type: object
      properties:
        id: *integer
        kind: {type: string, enum: [pack, unpack, copy, restore, verify, forget]}
        state: {type: string, enum: [waiting, running, succeeded, failed]}
        user: {type: string, nullable: true, description: Null for a scheduled copy}
        path: *maybeText
        to: *maybeText
        copy: *maybeInteger
        bytes: {type: integer, description: Done so far}
        files: *integer
        problem: *maybeText
        created_at: *time
        finished_at: *maybeTime
    VolumeCopy:
      type: object
      properties:
        id: *integer
        bytes: *integer
        files: *integer
        added_bytes: {type: integer, description: That no earlier copy had}
        created_at: *time
        verified_at: {type: string, format: date-time, nullable: true, description: When all of it was last read again}
        problem: *maybeText
    ImageQuota:
      type: object
      properties: {user: *maybeText, group: *maybeText, used_bytes: *integer, quota_bytes: *integer}
    JobSpec:
      type: object
      properties:
        name: *text
        image: {type: string, description: "host, a preset, an image of the site's registry, or a reference to another"}
        build:
          type: object
          description: "Instead of `command` and `image`: build an image from the files of `snapshot`"
          required: [image]
          properties:
            image: {type: string, description: The name to store it under}
            dockerfile: {type: string, default: Dockerfile}
            target: *text
            args: {description: Values for ARG, oneOf: [{type: object}, *texts]}
            registry: {type: string, description: "HOST:PORT by which FROM may name this server"}
        slurm:
          type: object
          description: What sbatch, salloc and srun add. Each worker is then a node, and `command` is the script's name and arguments.
          properties:
            script: {type: string, description: Absent for an allocation that only runs steps}
            script_base64: {type: string, description: The same for one that is not UTF-8}
            directory: *text
            input: &filePattern {type: string, description: A pattern as in sbatch(1)}
            output: *filePattern
            error: *filePattern
            append: *boolean
            umask: *integer
            signal_script: {type: boolean, description: "`warn_signal` goes to the script and not to its steps"}
            image_wins: {type: boolean, description: "The image's own variables win over `environment`"}
            environment: {type: object, additionalProperties: *text, description: The submitter's. It is never shown.}
            variables: {type: object, additionalProperties: *text, description: The SLURM_* that follow from the options}
            mounts: {type: array, items: *text, description: "Each SHARED_PATH:PATH, perhaps with :ro"}
            nodes: {type: array, items: *text, description: The only nodes that it may have}
            excluded: *texts
            submitter: {type: array, items: *text, description: Addresses that may connect to it}
            parent: {type: integer, description: "The job from inside which it was submitted, which may connect to it. The server sets it."}
            array: {type: string, description: "As --array. Each task becomes a job, with ids in a row, and the answer is the first."}
            dependency: {type: string, description: As --dependency}
            kill_on_invalid_dependency: *boolean
            hold: *boolean
            comment: *text
            mail_types: *texts
            mail_user: *text
        from_env: {type: string, description: "Instead of `image`: the environment, or NAME@SNAPSHOT, whose image, packages and variables it gets"}
        command: {description: A list or a string for sh -c, oneOf: [*texts, *text]}
        gpus: &amount {oneOf: [*number, *text]}
        cpus: *amount
        memory: *amount
        gpu_memory: *amount
        disk: *amount
        workers: {type: integer, description: They start together. Amounts are for each. A TensorFlow job's chief is one of them.}
        ps: {type: integer, description: A TensorFlow job's parameter servers; beside `workers`}
        roles:
          description: "For TensorFlow: {chief, worker, ps}, each with any of count, gpus, gpu_memory, cpus and memory; or texts such as ps:count=2,cpus=4. The count of worker leaves out the chief."
          oneOf: [{type: object}, *texts, *text]
        framework: {type: string, enum: [none, pytorch, mpi, tensorflow], description: Sets the workers up to find each other}
        size: {type: string, description: A named size. Keys that are given override its own.}
        fit: {type: boolean, description: Shrink a request that could never run}
        pool: *text
        group: {type: string, description: "That it is charged to; by default the caller's first that the pool allows"}
        priority: *priority
        preemptible: *boolean
        gpu_model: {type: string, example: "a100|h100"}
        label: {description: key=value labels that its nodes must have, oneOf: [*texts, *text]}
        near: {type: string, description: Data that its node should hold if it can}
        heavy_reader: *boolean
        after: &jobIds {oneOf: [*integers, *integer, *text]}
        after_success: *jobIds
        after_failure: *jobIds
        begin: {type: string, description: An RFC 3339 time or a delay such as 2h}
        time: {type: string, example: 2h}
        warn_before: {type: string, description: 5m by default but at most half of the time limit}
        warn_signal: {type: string, example: USR1, description: Sent with the warning; none by default}
        requeue: {type: boolean, description: Queue a new attempt at the time limit}
        preflight: {type: boolean, description: Check the cards and the network before each attempt's command}
        check_swaps: {type: integer, description: How often in a row it is placed anew after a failed check; 3 unless the site says otherwise}
        restart_on: {oneOf: [*texts, *text], description: "Kinds of findings that restart it, such as hang"}
        hang_after: {type: string, example: 20m, description: It has hung after this long with no new step}
        keep_alive: {type: boolean, description: Its workers stay for an hour when the command fails}
        keep_alive_for: {type: string, example: 4h, description: The same for that long}
        auto_restart: {type: boolean, default: true, description: Start again after a hardware fault}
        retries: *integer
        checkpoint_memory: {type: string, description: "A size: the cap of each worker's $BERTH_CHECKPOINT_DIR, added to its memory"}
        checkpoint_keep: {type: integer, description: How many of the newest checkpoints stay; 3 by default}
        resume_from: {type: string, description: "JOB or JOB:CHECKPOINT: start from that job's newest checkpoint, or from that one"}
        env: {oneOf: [{type: object, additionalProperties: *text}, *texts]}
        secret: {oneOf: [*texts, *text]}
        dataset: {oneOf: [*texts, *text], description: "Each is DATASET:PATH or DATASET@VERSION:PATH. A job's own spec has the version that it pinned."}
        volume: {oneOf: [*texts, *text], description: "Each is VOLUME:PATH or VOLUME:PATH:ro"}
        template: {type: string, description: "NAME or NAME:VERSION, over which the other keys are laid. This and the next two are only given, never shown, and not for a clone."}
        parameters: {type: object, additionalProperties: true, description: "Declarations by name: each a Parameter, a default or a list of choices. Any text of the job may then have {{NAME}}."}
        param: {oneOf: [{type: object, additionalProperties: true}, *texts, *text], description: "Values by name, or as NAME=VALUE"}
        model: {type: string, description: "NAME, NAME:VERSION or NAME:ALIAS, to mount at $BERTH_MODEL_DIR. A job's own spec has the version that it pinned."}
        workdir: {type: string, description: An absolute path under a share; used in place}
        snapshot: {type: string, description: Unpacked as the working directory. With neither it starts empty.}
    Job:
      type: object
      properties:
        id: *integer
        name: *text
        user: {type: string, nullable: true, description: Null only in the answer to a change by someone who may not see it}
        state: {type: string, enum: [pending, starting, running, stopping, succeeded, failed, stopped]}
        exit_code: {type: integer, nullable: true, description: 128 plus the number after a signal}
        attempt: {type: integer, description: From 1; the one that runs or will run next}
        reason: {type: string, nullable: true, description: Why it waits or how it ended}
        cause: &cause
          type: string
          nullable: true
          enum: [exit_code, signal, out_of_memory, time_limit, stopped, restarted, command_not_found,
                 image_missing, start_failed, lost, preempted, drained, dependency, out_of_disk,
                 out_of_gpu_memory, cache_failure, check_failed, card_failure,
                 finding, repeated_finding,
                 checkpoint_failed, checkpoint_damaged,
                 rejected, evicted, node_failure, null]
        failure:
          type: object
          nullable: true
          description: For a job of several workers that has failed or is stopping for that reason
          properties:
            worker: {type: integer, description: The first to fail}
            last_lines: {type: array, items: *text, description: Up to 20 of its lines; shortened and without control characters}
        workers:
          type: array
          description: Of the current attempt; empty until it is placed
          items:
            type: object
            properties:
              rank: *integer
              role: {type: string, enum: [chief, worker, ps], description: Always worker outside TensorFlow}
              node: *text
              gpus: *texts
              devices: {type: array, items: *text, description: "Only where the node chose the cards: their ids, as the worker reported them"}
        worker_count: {type: integer, description: Of every role}
        roles: &roles
          type: object
          nullable: true
          description: Null unless it has parameter servers or a role with amounts of its own. The job's amounts are then those of the role worker.
          properties:
            chief: &role
              type: object
              properties: {count: *integer, gpus: *number, gpu_memory_bytes: *maybeInteger, cpus: *number, memory_bytes: *integer}
            worker: *role
            ps: *role
        gpus: {type: number, description: For each worker like the other amounts}
        cpus: *number
        memory_bytes: *integer
        gpu_memory_bytes: *maybeInteger
        disk_bytes: *maybeInteger
        time_limit_s: *maybeInteger
        pool: *text
        group: *maybeText
        priority: *priority
        preemptible: *boolean
        held: *boolean
        begin_at: *maybeTime
        simulated: {type: boolean, description: It runs on declared capacity}
        single_user: {type: boolean, description: It runs without a container}
        image: *text
        image_digest: *maybeText
        spec: {$ref: "#/components/schemas/JobSpec"}
        shares: {type: array, items: {type: object, properties: {group: *text, access: *access}}}
        usage:
          type: object
          nullable: true
          description: While it runs, the latest readings of all its workers together
          properties: {cpus: *maybeNumber, memory_bytes: *maybeNumber, gpu_utilisation: *maybeNumber, gpu_memory_bytes: *maybeNumber}
        access: {type: string, enum: [view, operate, own], description: What the caller may do with it}
        kept_alive_until: {type: string, format: date-time, nullable: true, description: While its command has failed and its workers stay}
        submitted_at: *time
        started_at: *maybeTime
        finished_at: *maybeTime
        progress:
          type: object
          nullable: true
          description: Null until it has reported a number of its own. It changes without `version`.
          properties:
            step: *maybeInteger
            total_steps: *maybeInteger
            expected_end_at: *maybeTime
            values: {type: object, additionalProperties: {type: number, nullable: true}, description: The latest by name; null for NaN or an infinity}
        environment: {type: string, nullable: true, description: The environment that it runs}
        version: {type: integer, description: Grows with every change}
    EnvironmentSettings:
      type: object
      description: >-
        These keys of a JobSpec: image, gpus, gpu_memory, gpu_model, cpus, memory, disk, size, fit, pool,
        group, priority, preemptible, label, near, time, env, secret, volume, dataset and workdir.
    Environment:
      type: object
      properties:
        id: *integer
        name: *text
        user: *text
        job: {type: integer, description: "The latest; each start is a new one. Exec, logs and readings are the job's."}
        state: {type: string, enum: [pending, starting, running, stopping, succeeded, failed, stopped]}
        reason: *maybeText
        node: *maybeText
        usage: {type: object, nullable: true, description: As a job's}
        simulated: *boolean
        spec: *settings
        needs_restart: {type: boolean, description: It runs with other settings than `spec`}
        image: *text
        gpus: *number
        cpus: *number
        memory_bytes: *integer
        warning: {type: string, nullable: true, enum: [idle, age, null]}
        stops_at: &someTime {type: string, format: date-time, nullable: true}
        extended_until: *someTime
        saved_at: *someTime
        saved_bytes: *maybeInteger
        save_problem: {type: string, nullable: true, description: Why its layer could not be saved the last time}
        snapshots:
          type: array
          items:
            type: object
            properties: {id: *integer, name: *text, image: *text, size_bytes: *integer, created_at: *time}
        created_at: *time
        started_at: *someTime
        finished_at: *someTime
        removed_at: *someTime
    Environments: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Environment"}}}}
    ServiceSettings:
      type: object
      description: >-
        Those below, and these keys of a JobSpec, for each replica: command, model, image, gpus, gpu_memory, gpu_model, cpus,
        memory, disk, size, fit, pool, group, priority, preemptible, label, near, env, secret, volume, dataset, workdir and snapshot.
      properties:
        preset: {type: string, enum: [onnx, vllm, triton], description: "In place of a command; with neither, onnx"}
        args: {type: array, items: *text, description: For the preset's server}
        port: {type: integer, description: Where the command listens. It is also told in $PORT.}
        ready_path: {type: string, description: "A replica is ready once this answers; by default, once it listens"}
        ready_timeout: {type: string, default: 10m}
        replicas: {type: integer, description: "Sets the next two. 0 is from 0 to 1."}
        min_replicas: {type: integer, default: 1}
        max_replicas: {type: integer, default: 1}
        concurrency: {type: integer, default: 8, description: The requests at a time for which there is one replica}
        scale_down_after: {type: string, default: 5m}
        time: {type: string, description: "It stops this long from now, and after each start"}
    Service:
      type: object
      properties:
        id: *integer
        name: *text
        user: *text
        access: {type: string, enum: [use, own], description: "The caller's. With `use`, `shares`, `spec` and `replicas` are empty."}
        public: {type: string, enum: [none, use]}
        shares: {type: array, items: {type: object, properties: {user: *maybeText, group: *maybeText, access: {type: string, enum: [use]}}}}
        state: {type: string, enum: [starting, running, updating, asleep, failing, stopping, stopped]}
        reason: {type: string, nullable: true, description: "Why it is stopped, or why its last replica did not get ready"}
        url: {type: string, nullable: true, description: "Null if the site's settings have left it no port, until it is started again"}
        model: *maybeText
        preset: *maybeText
        image: *text
        revision: {type: integer, description: That it is to run}
        settled_revision: {type: integer, nullable: true, description: The last that was rolled out}
        spec: {type: object, description: Those of its ServiceSettings that replicas are made from}
        wanted: *integer
        ready: *integer
        replicas:
          type: array
          items:
            type: object
            properties:
              job: *integer
              revision: *integer
              state: {type: string, enum: [pending, starting, ready, silent, draining, stopping]}
              reason: *maybeText
              node: *maybeText
              requests: *integer
              started_at: *someTime
        requests: {type: integer, description: "Being served, or waiting"}
        min_replicas: *integer
        max_replicas: *integer
        concurrency: *integer
        scale_down_after_s: *integer
        time_s: *maybeInteger
        stops_at: *someTime
        created_at: *time
    Services: {type: object, properties: {next: *maybeText, items: {type: array, items: *aService}}}
    ServiceRevisions:
      type: object
      properties:
        next: *maybeText
        items:
          type: array
          items:
            type: object
            properties:
              number: *integer
              state: {type: string, enum: [starting, serving, replaced, failed]}
              reason: *maybeText
              author: *text
              note: *text
              model: *maybeText
              model_removed: {type: boolean, description: Then it cannot be rolled back to}
              image: *text
              spec: {type: object, description: Those of its ServiceSettings that replicas are made from}
              created_at: *time
              settled_at: *someTime
    ServiceEvents:
      type: object
      properties: {next: *maybeText, items: {type: array, items: {type: object, properties: {id: *integer, at: *time, message: *text}}}}
    ServiceJobs:
      type: object
      properties:
        next: *maybeText
        items:
          type: array
          items: {type: object, properties: {id: *integer, attempt: *integer, revision: *integer, state: *text, reason: *maybeText}}
    ServiceTraffic:
      type: object
      properties:
        step_s: *integer
        total: &trafficPoint
          type: object
          properties:
            at: *time
            requests: *integer
            errors: {type: integer, description: Answers with a status of 500 or more}
            p50_ms: &latency {type: number, nullable: true, description: "Until the answer began, to within a tenth"}
            p95_ms: *latency
            p99_ms: *latency
        points: {type: array, items: *trafficPoint}
    ServiceToken:
      type: object
      required: [id, name, created_at, expires_at]
      properties: {id: *integer, name: *text, guest: {type: string, nullable: true, description: "Who made it by a share"}, token: {type: string, description: Only when it is made}, created_at: *time, expires_at: *someTime}
    ServiceTokens: {type: object, properties: {next: *maybeText, items: {type: array, items: *serviceToken}}}
    ServiceAnswer:
      type: object
      properties:
        status: *integer
        content_type: *maybeText
        latency_ms: *number
        text: {type: string, nullable: true, description: "The body, if it is text"}
        base64: {type: string, nullable: true, description: "The body, if it is not"}
        complete: *boolean
    Tickets: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Ticket"}}}}
    Ticket:
      type: object
      properties:
        id: *integer
        title: *text
        user: *text
        state: *ticketState
        assignee: *maybeText
        job: {type: integer, nullable: true}
        request: {type: object, nullable: true}
        present_limits: {type: object, description: "What each limit in the request is now, or null for none. Not in a listing."}
        diagnostics: {type: object, nullable: true, description: "`job`, `events` and `last_lines`, as of its opening. Not in a listing."}
        comments: {type: array, items: {type: object, properties: {user: *text, text: *maybeText, state: *maybeText, at: *time}}}
        created_at: *time
        updated_at: *time
    LabelProjects:
      type: object
      properties:
        next: *maybeText
        items: {type: array, items: {$ref: "#/components/schemas/LabelProject"}}
    LabelProject:
      type: object
      description: A listing leaves out the last four.
      properties:
        name: *text
        owner: *text
        access: {type: string, enum: [label, review, own]}
        public: {type: string, enum: [none, label, review]}
        instructions: *maybeText
        source: *text
        source_version: {type: integer, nullable: true}
        created_at: *time
        counts:
          type: object
          description: "`images` is the sum of the five states, and leaves out the missing"
          properties: {images: *integer, todo: *integer, labelled: *integer, approved: *integer, rejected: *integer, skipped: *integer, missing: *integer}
        classes: {type: array, items: {type: object, properties: {name: *text, labels: *integer}}}
        people: {type: array, items: {type: object, properties: {user: *text, labelled: *integer, rejected: *integer, reviewed: *integer}}}
        shares: {type: array, items: {type: object, properties: {user: *maybeText, group: *maybeText, access: *text}}}
        tasks: {type: array, description: The last scan and the exports; the newest first, items: {$ref: "#/components/schemas/LabelTask"}}
    LabelTask:
      type: object
      required: [id, kind, state, done, total, problem, created_at]
      properties:
        id: *integer
        kind: {type: string, enum: [scan, export]}
        state: {type: string, enum: [running, succeeded, failed]}
        done: {type: integer, description: Files so far while it runs}
        total: *integer
        problem: *maybeText
        created_at: *time
        images: *integer
        left_out: *integer
        remarks: *texts
        format: *labelFormat
        dataset: *text
        volume: *text
        validation: *integer
        approved: *boolean
        folder: *text
        labels: *integer
        version: {type: integer, nullable: true}
    LabelImages:
      type: object
      properties:
        next: *maybeText
        items: {type: array, items: {$ref: "#/components/schemas/LabelImage"}}
    LabelImage:
      type: object
      properties:
        id: *integer
        path: *text
        width: {type: integer, description: After its EXIF rotation}
        height: *integer
        orientation: {type: integer, description: "EXIF's, from 1 to 8"}
        missing: *boolean
        state: *labelState
        revision: *integer
        labeller: *maybeText
        reviewer: *maybeText
        holder: *maybeText
        note: *maybeText
        changed_at: {type: string, format: date-time, nullable: true}
        shapes: *labelShapes
    LabelShape:
      type: object
      description: In pixels of the image as it is shown. With neither box nor polygon, it is the class of the whole image.
      required: [class]
      properties:
        class: *text
        box: {type: array, items: {type: number}, description: "Left, top, width and height"}
        polygon: {type: array, items: {type: array, items: {type: number}}}
    AuditEntries:
      type: object
      properties:
        next: *maybeText
        items:
          type: array
          items:
            type: object
            properties:
              id: *integer
              at: {type: string, format: date-time}
              user: {type: string, nullable: true, description: "Null for the server itself, or somebody unknown"}
              address: *maybeText
              action: {type: string, description: "An HTTP method; or TERMINAL, SSH, SIGN-IN, IMPORT or SYNC"}
              target: *maybeText
              detail: *maybeText
              outcome: {type: string, enum: [done, refused]}
    Retention:
      type: object
      description: Each time counts from a job's end. A null is for ever.
      properties:
        logs: {type: string, nullable: true, example: 90d}
        metrics: {type: string, nullable: true}
        history: {type: string, nullable: true, description: Then the job is removed}
        audit: {type: string, nullable: true, description: Of the audit log's entries}
    Servers:
      type: object
      required: [items, database]
      properties:
        next: *maybeText
        database: {type: string, enum: [sqlite, postgresql]}
        items:
          type: array
          items:
            type: object
            required: [name, state, url, version, answering, started_at, active_since, seen_at]
            properties:
              name: *text
              state: {type: string, enum: [active, standby, lost]}
              url: *maybeText
              version: *text
              answering: {type: boolean, description: Whether this answer is from it}
              started_at: {type: string, format: date-time}
              active_since: {type: string, format: date-time, nullable: true}
              seen_at: {type: string, format: date-time}
    EnvironmentPolicy:
      type: object
      properties:
        max_age: {type: string, nullable: true, example: 7d, description: From each start}
        idle_after: {type: string, nullable: true, example: 2h}
        idle_action: {type: string, enum: [warn, stop], default: warn}
        idle_cpus: {type: number, description: Using this many is work. By default 0.1.}
        notice: {type: string, default: 15m, description: From a warning to the stop}
        max_extension: {type: string, default: 1d}
    Checkpoint:
      type: object
      required: [id, job, name, state, problem, attempt, pinned, in_use, size_bytes, files, saved_at, stored_at]
      properties:
        id: *integer
        job: *integer
        name: *text
        state: {type: string, enum: [saving, complete, failed, damaged]}
        problem: {type: string, nullable: true, description: Why it failed or is damaged}
        attempt: *integer
        pinned: *boolean
        in_use: {type: boolean, description: "A running attempt has resumed from it, or a job is to"}
        size_bytes: *integer
        files: *integer
        saved_at: {type: string, format: date-time, description: When its last worker marked it}
        stored_at: {type: string, format: date-time, nullable: true, description: When it became complete}
        parts:
          type: array
          description: Not in a listing
          items: {type: object, properties: {worker: *integer, node: *text, size_bytes: *integer, files: *integer}}
    Checkpoints: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}}}
    Curves:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            description: A point is the mean of some reports, at the step and time of their last.
            properties:
              name: *text
              steps: {type: array, items: *maybeInteger}
              times: {type: array, items: *number, description: Seconds since 1970}
              values: {type: array, items: {type: number, nullable: true}, description: Null where all were NaN or infinite}
    Queue:
      type: object
      properties:
        total: {type: integer, description: How many wait; listed or not}
        items:
          type: array
          items:
            type: object
            description: "`job`, `name`, `user`, `group` and `reason` are null for a job that the caller may not see."
            properties:
              position: {type: integer, nullable: true, description: "From 1. Null while a hold, a dependency, its image or its begin time keeps it out of line."}
              job: *maybeInteger
              name: *maybeText
              user: *maybeText
              group: *maybeText
              pool: *text
              priority: *priority
              preemptible: *boolean
              held: *boolean
              worker_count: *integer
              gpus: {type: number, description: For each worker like the other amounts}
              cpus: *number
              memory_bytes: *integer
              time_limit_s: *maybeInteger
              queued_at: *time
              reason: *maybeText
              expected_start_at: *maybeTime
    SlurmJob:
      type: object
      description: Keys that would be null are left out. Amounts are for all its nodes together.
      properties:
        id: *integer
        array_id: *integer
        array_task: *integer
        array_tasks: {type: array, items: *integer, description: Of all the tasks that are folded into this one}
        array_limit: *integer
        name: *text
        user: *text
        uid: *integer
        gid: *integer
        partition: *text
        account: *text
        qos: *text
        priority: {type: integer, description: "0 if it is held, and else 1000 for each level of priority"}
        comment: *text
        state: &slurmState
          type: string
          enum: [PENDING, RUNNING, COMPLETING, COMPLETED, FAILED, CANCELLED, TIMEOUT, OUT_OF_MEMORY, NODE_FAIL, PREEMPTED, REQUEUED]
        reason: *text
        exit_code: *integer
        signal: *integer
        cancelled_by: {type: integer, description: A uid}
        dependency: {type: string, description: What is left of it}
        nodes: *texts
        node_count: *integer
        cpus: *number
        memory_bytes: *integer
        gpus: *number
        disk_bytes: {type: integer, description: On each node}
        gpu_model: *text
        labels: *text
        time_limit_s: *integer
        submitted_at: {type: string, format: date-time, description: Or when it was last restarted}
        eligible_at: *time
        started_at: *time
        ended_at: *time
        restarts: *integer
        details:
          type: object
          properties:
            command: *texts
            from_slurm: {type: boolean, description: "sbatch, salloc or srun has submitted it"}
            batch: {type: boolean, description: False for an allocation that only runs steps}
            requeue: *boolean
            variables: {type: object, additionalProperties: *text, description: The SLURM_* that follow from its options}
            directory: *text
            input: *text
            output: *text
            error: *text
            nodes: *texts
            excluded: *texts
            mail_types: *texts
            mail_user: *text
        stdin: {type: string, description: "With the details, as are the next two: a batch script's files, their patterns filled in"}
        stdout: *text
        stderr: *text
        steps: &slurmSteps
          type: array
          items:
            type: object
            properties:
              step: *integer
              name: *text
              state: *slurmState
              nodes: *texts
              tasks: *integer
              cpus: *integer
              exit_code: *integer
              signal: *integer
              started_at: *maybeTime
              ended_at: *time
        usage: &slurmUsage
          type: array
          description: Of each worker that has been measured
          items:
            type: object
            properties: {rank: *integer, cpu_s: *maybeNumber, peak_memory_bytes: *maybeNumber, read_bytes: *maybeNumber, written_bytes: *maybeNumber}
        attempts:
          type: array
          description: The last 100 that came before the current one
          items:
            type: object
            properties:
              restarts: *integer
              state: *slurmState
              reason: *text
              exit_code: *integer
              signal: *integer
              nodes: *texts
              submitted_at: *maybeTime
              started_at: *maybeTime
              ended_at: *maybeTime
              steps: *slurmSteps
              usage: *slurmUsage
    SlurmJobs: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/SlurmJob"}}}}
    Series:
      type: object
      properties:
        start: {type: integer, description: Of the first step; in seconds since 1970}
        step_s: *integer
        series:
          type: array
          description: Only those with a reading in the range
          items:
            type: object
            properties:
              metric:
                type: string
                enum: [cpus, memory_bytes, io_wait, disk_used_bytes, disk_read_bytes_per_s, disk_write_bytes_per_s,
                       network_in_bytes_per_s, network_out_bytes_per_s, gpu_utilisation, gpu_memory_bytes,
                       gpu_temperature, gpu_fan, gpu_power, gpu_ecc_corrected, gpu_ecc_uncorrected, gpu_xid_errors,
                       gpus_total, gpus_allocated, jobs_running, jobs_pending]
              gpu: {type: string, nullable: true, description: The card's id as its node gives it}
              values: {type: array, items: *maybeNumber, description: One for each step; null where there is no reading}
    Findings:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            properties:
              kind: {type: string, example: data_loading}
              message: *text
              values: {type: object, additionalProperties: *number, description: The figures in the message}
              rule: {type: string, description: This key and those below are only in a diagnosis}
              attempt: *integer
              at: *time
              worker: *maybeInteger
              rank: {type: integer, nullable: true, description: As torchrun or mpirun counts}
              evidence: *texts
              remedy: *text
              passed_at: *maybeTime
    Stacks:
      type: object
      properties:
        attempt: *integer
        flight_recorder: {type: boolean, description: Whether there is one to download}
        items:
          type: array
          items:
            type: object
            properties:
              worker: *integer
              processes: {type: string, description: What berth-job stacks printed}
              python: {type: string, nullable: true, description: What Python printed as the worker was ended}
    Goodput:
      type: object
      properties:
        ratio: {type: number, nullable: true, description: Of the training to the total}
        total_s: *number
        seconds:
          type: object
          properties: {training: *number, queued: *number, restarting: *number, repeated: *number, debugging: *number}
        spells:
          type: array
          description: "The latest 1,000, in order"
          items:
            type: object
            properties:
              attempt: *integer
              spent: {type: string, enum: [training, queued, restarting, repeated, debugging]}
              from: *time
              to: *time
    Map:
      type: object
      description: Keys whose value would be null, false or an empty list are left out.
      properties:
        nodes:
          type: array
          items:
            type: object
            properties:
              name: *text
              cluster: *text
              state: {type: string, enum: [ready, cordoned, draining, drained]}
              connected: *boolean
              simulated: *boolean
              unavailable: *text
              problems: *texts
              quarantined: *boolean
              quarantines: *quarantines
              cpus: *number
              allocated_cpus: *number
              used_cpus: *number
              memory_bytes: *integer
              allocated_memory_bytes: *integer
              used_memory_bytes: *number
              jobs: *integer
              gpus:
                type: array
                items:
                  type: object
                  properties:
                    id: *text
                    device: {type: string, description: "Where the node chooses the cards: the one whose readings these are"}
                    index: *integer
                    mig: *boolean
                    instance: *integer
                    quarantined: *boolean
                    model: *text
                    pool: *text
                    memory_bytes: *integer
                    allocated: {type: number, minimum: 0, maximum: 1}
                    utilisation: *number
                    used_memory_bytes: *number
                    temperature: *number
                    power: *number
                    idle: {type: boolean, description: A job has held it for five minutes in which it stayed under 10% busy}
                    problem: {type: string, description: Only if it is sick}
                    holders:
                      type: array
                      description: One that the caller may not see has only its fraction and memory_bytes
                      items:
                        type: object
                        properties:
                          job: *integer
                          name: *text
                          user: *text
                          fraction: *number
                          memory_bytes: {type: integer, description: "The size of a slice. This and the rest are only for those."}
                          used_memory_bytes: *number
                          utilisation: {type: number, description: Percent of the card's time}
                          throttled: *boolean
                    strays:
                      type: array
                      description: Processes on the card that belong to no job. Only administrators see which.
                      items:
                        type: object
                        properties: {pid: *integer, uid: *integer, program: *text, used_memory_bytes: *number, utilisation: *number}
    Apps:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            properties:
              name: *text
              title: *text
              viewer: {type: boolean, description: It can show the files of a job that has ended}
    OpenedApp:
      type: object
      properties:
        url: {type: string, description: The app's own origin. A program sends its bearer token there.}
        link: {type: string, description: "Signs a browser in there as the caller, once, within five minutes"}
        waiting: {type: string, nullable: true, description: What it waits for unless it is ready}
    Worker:
      type: object
      properties:
        rank: *integer
        role: {type: string, enum: [chief, worker, ps]}
        node: *text
        host: {type: string, description: Its own host name}
        addresses: {type: array, items: *text, description: Known from its start and kept after its end}
        state: {type: string, enum: [starting, running, stopping, succeeded, failed, stopped]}
        exit_code: *maybeInteger
        gpus: *texts
        devices: {type: array, items: *text, description: As in a job's workers; only for the current attempt}
    LogWindow:
      type: object
      properties:
        total: {type: integer, description: Lines that are kept; a last one without a newline counts}
        line: {type: integer, description: The number of the first of `lines`}
        lines: {type: array, items: *text, description: "Each after its last carriage return, in at most 4096 bytes, with its colour escapes"}
        complete: {type: boolean, description: The attempt is over}
        dropped:
          type: object
          nullable: true
          description: The largest gap in the log, which is one empty line. Any other is a line that says so.
          properties: {line: *integer, bytes: *integer}
    LogLines:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            properties:
              worker: *integer
              at: {type: string, format: date-time, nullable: true, description: When it began to reach the server; null if that was not recorded}
              text: {type: string, description: One or more lines that each end with a newline}
              dropped_bytes: {type: integer, description: In place of text; a gap in that worker's log}
        cursor: *text
        caught_up: {type: boolean, description: No whole line is left for now}
        complete: {type: boolean, description: None ever will be}
        remarks: {type: array, items: *text, description: "Messages of the events nccl, memlock, memory, numbers, quota, dataset, finding, kept_alive, resumed and unmarked, and of failed checkpoints; empty without remarks_seen"}
    Explanation:
      type: object
      properties:
        job: {type: integer, nullable: true, description: Null for a dry run}
        state: {type: string, description: For a job that is not pending the rest only restates it}
        starts_now: {type: boolean, description: At once or as soon as preempted jobs have left}
        reason: {type: string, description: A clause with no subject, example: "waits for 3 GPUs, with 0 free"}
        holders:
          type: array
          description: Some of the jobs that hold what it lacks or that it waits for
          items: {type: object, properties: {id: *integer, user: {type: string, nullable: true, description: Null if the caller may not see the job}, gpus: *number}}
        expected_start_at: {type: string, format: date-time, nullable: true, description: If every job ran to its time limit}
        expected_after: {type: integer, nullable: true, description: The job whose end lets it start}
        remedies: {type: array, items: *text, description: Flags with which it would start now; the smallest change first}
        fitted: {type: string, nullable: true, description: For a dry run with `fit` the flags that it was shrunk to}
        pool: *text
        group: *maybeText
        worker_count: *integer
        gpus: *number
        cpus: *number
        memory_bytes: *integer
        roles: *roles
        time_limit_s: *maybeInteger
    Attempt:
      type: object
      properties:
        job: *integer
        attempt: *integer
        user: *text
        group: *maybeText
        pool: *text
        priority: *priority
        preemptible: *boolean
        request:
          type: object
          description: Amounts are for each worker; 0 or null where nothing was asked
          properties:
            workers: *integer
            gpus: *number
            cpus: *number
            memory_bytes: *integer
            gpu_memory_bytes: *integer
            disk_bytes: *integer
            time_limit_s: *integer
            gpu_model: *maybeText
            labels: {type: string, nullable: true, description: With commas between them}
            roles: *roles
        queued_at: {type: string, format: date-time, description: Its place in the queue which a retry or a preempted job keeps}
        started_at: {type: string, format: date-time, description: When it was placed}
        ended_at: *maybeTime
        cause: *cause
    Event:
      type: object
      properties:
        at: *time
        attempt: *integer
        kind: {type: string, description: "The state that was entered, or exited, check, quarantine, image, devices, nccl, memlock, memory, numbers, parameters, quota, shared, fitted, changed, held, released, first, dependency, reserved, reclaiming, saved, restored, finding, recovered, kept_alive, revived, manual, checkpoint, resumed, unmarked or warning"}
        cause: *cause
        message: *text
    Pools: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Pool"}}}}
    Sizes: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Size"}}}}
    Notice:
      type: object
      properties:
        id: *integer
        kind: *noticeKind
        subject: *text
        body: *text
        link: {type: string, nullable: true, description: A path of the console}
        at: *time
        read: *boolean
    Inbox:
      type: object
      properties:
        unread: *integer
        email: *maybeText
        mail_problem: {type: string, nullable: true, description: Why no mail is sent}
        muted: *noticeKinds
    WebhookSettings:
      type: object
      properties:
        name: *text
        url: *text
        format: &webhookFormat {type: string, enum: [json, slack, feishu, dingtalk, wecom, sms]}
        kinds: *noticeKinds
        secret: *maybeText
        authorization: {type: string, nullable: true, description: The value of that header}
        to: {type: string, nullable: true, description: "For sms: the phone number"}
        template: {type: string, nullable: true, description: "For sms: JSON or a form, with {{to}} and {{text}}"}
    Webhook:
      type: object
      properties:
        name: *text
        format: *webhookFormat
        host: *text
        signed: *boolean
        kinds: {type: array, items: *noticeKind, description: All if empty}
        to: *maybeText
        template: *maybeText
        waiting: *integer
        problem: {type: string, nullable: true, description: Why the last try failed}
        delivered_at: *maybeTime
    AlertRule:
      type: object
      properties:
        name: *text
        level: {type: string, enum: [cluster, node, gpu, job, worker]}
        metric:
          type: string
          enum: [down, unavailable, faulty, driver_down, cache_down, cpu, memory, disk, gpu, gpu_memory,
                 gpu_temperature, gpus_allocated, jobs_pending, state_free, mail_delay]
        above: *maybeNumber
        below: *maybeNumber
        for: {type: string, example: 5m}
        severity: &severity {type: string, enum: [warning, critical]}
        enabled: *boolean
    Alert:
      type: object
      properties:
        id: *integer
        rule: *text
        severity: *severity
        state: {type: string, enum: [firing, silenced, resolved]}
        subject: {type: string, example: node/gpu1/gpu/0}
        message: *text
        link: {type: string, description: A path of the console}
        started_at: *time
        resolved_at: *maybeTime
    Silence:
      type: object
      properties: {id: *integer, rule: *maybeText, subject: *maybeText, comment: *maybeText, user: *text, until: *time}
    Notices: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Notice"}}}}
    Webhooks: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Webhook"}}}}
    AlertRules: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/AlertRule"}}}}
    Alerts: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Alert"}}}}
    Silences: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Silence"}}}}
    Windows: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Window"}}}}
    UsageLine:
      type: object
      description: >-
        It is named by the key that `by` gives, which is null for what has no user, group or pool. A
        job's line has its name, user, group and pool too. `_used` and `_idle` are out of `_measured`,
        the hours that had readings; the three are null if none had.
      properties:
        user: *maybeText
        group: *maybeText
        pool: *maybeText
        job: *integer
        name: *maybeText
        hour: *text
        day: *text
        month: *text
        start: *time
        end: *time
        gpu_hours: *number
        gpu_hours_measured: *maybeNumber
        gpu_hours_used: *maybeNumber
        gpu_hours_idle: *maybeNumber
        cpu_hours: *number
        cpu_hours_measured: *maybeNumber
        cpu_hours_used: *maybeNumber
        cpu_hours_idle: *maybeNumber
        memory_gib_hours: *number
        memory_gib_hours_measured: *maybeNumber
        memory_gib_hours_used: *maybeNumber
        memory_gib_hours_idle: *maybeNumber
        storage_gib_hours: *number
        jobs: {type: integer, description: That held anything in the period}
        attempts: {type: integer, description: That began in it. The waits are theirs.}
        succeeded: *integer
        failed: *integer
        stopped: *integer
        success_rate: {type: number, nullable: true, description: "From 0 to 1, of those that succeeded or failed"}
        mean_wait_s: *maybeNumber
        max_wait_s: *maybeNumber
        jobs_no_gpu: *integer
        jobs_part_gpu: *integer
        jobs_1_gpu: *integer
        jobs_2_4_gpus: *integer
        jobs_5_8_gpus: *integer
        jobs_over_8_gpus: *integer
    UsageReport:
      type: object
      properties:
        since: *time
        until: *time
        zone: *text
        items: {type: array, items: {$ref: "#/components/schemas/UsageLine"}}
        count: {type: integer, description: "Of lines, whatever the limit"}
        total: {$ref: "#/components/schemas/UsageLine"}
    Statement:
      type: object
      properties:
        month: *text
        start: *time
        end: *time
        ended: *boolean
        total: *money
        items:
          type: array
          items:
            type: object
            properties:
              group: *maybeText
              user: *maybeText
              pool: *maybeText
              item: {type: string, enum: [gpu, cpu, memory, storage, reservation, covered], description: "`covered` takes back the charge for GPUs that were reserved"}
              quantity: *number
              unit: *text
              price: *price
              amount: *money
    Price:
      type: object
      properties: {id: *integer, pool: *maybeText, resource: *pricedItem, price: *price, unit: *text, start: *time}
    Budget:
      type: object
      properties:
        group: *maybeText
        user: *maybeText
        amount: *money
        warn_percent: *integer
        block: *boolean
        email: *maybeText
        spent: *money
        state: {type: string, enum: [within, near, spent]}
    ReservationTerm:
      type: object
      properties:
        id: *integer
        name: *text
        group: *text
        pool: *text
        gpus: *integer
        price: *price
        start: *time
        end: *time
        state: {type: string, enum: [upcoming, active, ended, cancelled]}
    Prices: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Price"}}}}
    Budgets: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Budget"}}}}
    ReservationTerms: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/ReservationTerm"}}}}
    Quotas: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Quota"}}}}
    Attempts: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Attempt"}}}}
    Checks: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Check"}}}}
    Nodes: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Node"}}}}
    Users: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/User"}}}}
    Groups: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Group"}}}}
    Tokens: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Token"}}}}
    SshKeys: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/SshKey"}}}}
    Secrets: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Secret"}}}}
    Images: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Image"}}}}
    Repositories: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Repository"}}}}
    Volumes: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Volume"}}}}
    VolumeTasks: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/VolumeTask"}}}}
    VolumeCopies: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/VolumeCopy"}}}}
    ImageQuotas: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/ImageQuota"}}}}
    ImageImports: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/ImageImport"}}}}
    ImagePresets: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/ImagePreset"}}}}
    Jobs: {type: object, properties: {next: *maybeText, total: *integer, items: {type: array, items: {$ref: "#/components/schemas/Job"}}}}
    Workers: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Worker"}}}}
    Events: {type: object, properties: {next: *maybeText, items: {type: array, items: {$ref: "#/components/schemas/Event"}}}}
