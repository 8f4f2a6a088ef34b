import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import { sentence, t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { openForm } from "../../ui/Dialog";
import { type Action, Buttons, editAction, textColumn } from "../../ui/Listing";
import { Badge, Moment } from "../../ui/Marks";
import { Facts, Page, Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";
import { Table } from "../../ui/Table";
import { requestFacts, STATES, type Ticket, type WholeTicket } from "./ticket";

function actionsFor(ticket: Ticket, isAdministrator: boolean): Action[] {
  const target = `/tickets/${ticket.id}`;
  const answer = (label: string, state?: Ticket["state"]): Action => [
    label,
    () =>
      openForm({
        title: label,
        fields: [{ key: "text", label: t("Comment"), kind: "code", wide: true, required: !state }],
        submitLabel: t("Send"),
        onSubmit: ({ text }) => request("PATCH", target, { state, text: text || null }),
      }),
  ];
  const isSettled = ticket.state !== "open" && ticket.state !== "waiting";
  const decides = isAdministrator && !isSettled && ticket.request !== null;
  const [, assign] = editAction(
    ticket.title,
    target,
    [{ key: "assignee", label: t("Assignee") }],
    ticket,
  );
  return [
    answer(t("Comment")),
    decides && answer(t("Approve"), "approved"),
    decides && answer(t("Decline"), "declined"),
    isAdministrator && !isSettled && answer(t("Ask the user"), "waiting"),
    isAdministrator && [t("Assign"), assign],
    !isSettled && answer(t("Close ticket"), "closed"),
    isSettled && ticket.state !== "approved" && answer(t("Reopen"), "open"),
  ];
}

function Body({ ticket }: { ticket: WholeTicket }) {
  const { diagnostics, request: asked } = ticket;
  return (
    <>
      <p>
        <Badge>{t(STATES[ticket.state])}</Badge> {ticket.user}
        {ticket.assignee && ` → ${ticket.assignee}`}
      </p>
      {asked && (
        <Panel title={t("Request")}>
          <Facts facts={requestFacts(ticket)} />
        </Panel>
      )}
      {ticket.comments.map((each, place) => (
        <Panel key={place} title={each.user} actions={<Moment time={each.at} />}>
          {each.state && <Badge>{t(STATES[each.state])}</Badge>}
          {each.text?.split("\n").map((line, number) => (
            <p key={number}>{line}</p>
          ))}
        </Panel>
      ))}
      {diagnostics && (
        <Panel title={t("Job")} actions={<a href={`/jobs/${ticket.job}`}>{ticket.job}</a>}>
          <Table<(typeof diagnostics.events)[number]>
            label={t("Job")}
            rows={diagnostics.events}
            keyOf={(_, place) => place}
            columns={[
              { title: t("Time"), cell: (each) => <Moment time={each.at} /> },
              textColumn(t("Details"), (each) => sentence(each.message ?? "")),
            ]}
          />
          <Code label={t("Output")}>{diagnostics.last_lines.join("\n")}</Code>
        </Panel>
      )}
    </>
  );
}

export function TicketPage({ id }: { id: string }) {
  const query = useQuery<WholeTicket>(`/tickets/${id}`, ["tickets"]);
  const { isAdministrator } = useMe();
  const actions = query.data && <Buttons actions={actionsFor(query.data, isAdministrator)} />;
  return (
    <Page title={query.data?.title ?? t("Tickets")} actions={actions}>
      <Loaded query={query}>{(ticket) => <Body ticket={ticket} />}</Loaded>
    </Page>
  );
}
