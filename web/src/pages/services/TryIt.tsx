/** Sends a service one request, through the API, and shows the same request for curl. */
import { useState } from "preact/hooks";
import { asApiError, request, withQuery } from "../../api/client";
import { useMe } from "../../api/session";
import { bytes } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { asOptions, FileButton } from "../../ui/Controls";
import type { Field, Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { Badge } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Notice } from "../../ui/States";
import { shellWord } from "../new-job/spec";
import { fullName, type Service, targetOf } from "./service";
import { milliseconds } from "./Traffic";

interface Answer {
  status: number;
  content_type: string | null;
  latency_ms: number;
  text: string | null;
  base64: string | null;
  complete: boolean;
}

const JSON_TYPE = "application/json";
const SHOWN_MAX = 200_000;

function suggestion({ preset, name }: Service): Values {
  if (preset === "vllm") {
    const body = { model: name, prompt: "Hello", max_tokens: 32 };
    return { method: "POST", path: "/v1/completions", type: JSON_TYPE, body: JSON.stringify(body) };
  }
  return preset === "onnx"
    ? { method: "POST", path: `/v2/models/${name}/infer`, type: JSON_TYPE }
    : { method: "GET", path: preset ? "/v2" : "/", type: JSON_TYPE };
}

function asCurl(service: Service, me: string, values: Values, file: File | null): string {
  const { method = "GET", path = "/", type = "", body = "" } = values;
  /* Only --data-binary takes "@" to mean a file. */
  const data = file
    ? `--data-binary ${shellWord(`@${file.name}`)}`
    : `--data-raw ${shellWord(body)}`;
  const hasBody = method !== "GET" && (file !== null || body !== "");
  const lines = [
    `curl${method === (hasBody ? "POST" : "GET") ? "" : ` -X ${method}`} ${shellWord((service.url ?? "") + path)}`,
    '-H "Authorization: Bearer $TOKEN"',
    ...(hasBody ? [`-H ${shellWord(`Content-Type: ${type}`)}`, data] : []),
  ];
  const name = service.user === me ? service.name : fullName(service);
  return `TOKEN=$(berth service token ${name})\n${lines.join(" \\\n  ")}`;
}

function Body({ text, base64 }: Answer) {
  return text === null ? (
    <a class="button" href={`data:application/octet-stream;base64,${base64}`} download="answer">
      {t("Download")}
    </a>
  ) : (
    <Code label={t("Answer")}>{text.slice(0, SHOWN_MAX)}</Code>
  );
}

function AnswerPanel(answer: Answer) {
  const isCut = !answer.complete || (answer.text?.length ?? 0) > SHOWN_MAX;
  return (
    <Panel title={t("Answer")}>
      <p>
        <Badge tone={answer.status < 400 ? "good" : "bad"}>{answer.status}</Badge>{" "}
        {milliseconds(answer.latency_ms)} <span class="muted">{answer.content_type}</span>
      </p>
      <Body {...answer} />
      {isCut && <Notice tone="info">{t("Only its beginning is shown.")}</Notice>}
    </Panel>
  );
}

export function TryIt({ service }: { service: Service }) {
  const me = useMe();
  const [values, setValues] = useState(suggestion(service));
  const [file, setFile] = useState<File | null>(null);
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<Answer | string>();
  const { method, path, type, body = "" } = values;
  const offered: (Field | false)[] = [
    { key: "method", label: t("Method"), options: asOptions(["GET", "POST", "PUT", "DELETE"]) },
    { key: "path", label: t("Path"), required: true },
    method !== "GET" && { key: "type", label: "Content-Type", required: true },
    method !== "GET" && !file && { key: "body", label: t("Body"), kind: "code", wide: true },
  ];

  const choose = (chosen: File | null) => {
    setFile(chosen);
    const chosenType = chosen ? chosen.type || "application/octet-stream" : JSON_TYPE;
    setValues({ ...values, type: chosenType, method: method === "GET" ? "POST" : method });
  };
  const send = async () => {
    setBusy(true);
    const query = { method, path, type: method === "GET" ? null : type };
    const sent = new Blob(method === "GET" ? [] : [file ?? body]);
    const answer = request<Answer>("POST", withQuery(`${targetOf(service)}/try`, query), sent);
    setOutcome(await answer.catch((error: unknown) => asApiError(error).message));
    setBusy(false);
  };

  return (
    <div class="columns">
      <div class="stack">
        <Panel title={t("Your request")}>
          <form onSubmit={submitUnless(busy, send)}>
            <Fields
              fields={offered.filter((each) => !!each)}
              values={values}
              onChange={setValues}
            />
            <div class="toolbar">
              <FileButton onPick={([chosen]) => choose(chosen)}>{t("Send a file")}</FileButton>
              <output class="muted">{file && `${file.name}, ${bytes(file.size)}`}</output>
              {file && (
                <button type="button" class="quiet" onClick={() => choose(null)}>
                  {t("Remove")}
                </button>
              )}
              <button class="primary last" aria-busy={busy}>
                {t("Send")}
              </button>
            </div>
          </form>
        </Panel>
        {busy && service.ready === 0 && <Notice tone="info">{t("It waits for a replica.")}</Notice>}
        {typeof outcome === "string" && <Notice tone="bad">{sentence(outcome)}</Notice>}
        {typeof outcome === "object" && <AnswerPanel {...outcome} />}
      </div>
      <div class="stack sticky">
        <Panel title={t("As a command")}>
          <Code label={t("As a command")}>{asCurl(service, me.name, values, file)}</Code>
        </Panel>
      </div>
    </div>
  );
}
