import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { asApiError } from "../api/client";
import { sentence } from "../lib/i18n";
import { Options } from "./Controls";
import { type Field, type Problem, problemOf, type Values } from "./fields";
import { Notice } from "./States";

interface InputProps {
  field: Field;
  id: string;
  value: string;
  invalid: boolean;
  onChange: (value: string) => void;
}

function Input({ field, id, value, invalid, onChange }: InputProps) {
  const { kind, options, suggestions, placeholder, required } = field;
  const common = { id, name: field.key, "aria-invalid": invalid, "aria-describedby": `${id}-note` };
  const typed = {
    ...common,
    value,
    required,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const plain = { placeholder, spellcheck: false, autocapitalize: "off" } as const;
  if (kind === "check") {
    const toggle = () => onChange(value ? "" : "true");
    return <input {...common} type="checkbox" checked={value !== ""} onChange={toggle} />;
  }
  if (options) {
    return (
      <select {...typed}>
        <Options options={options} value={value} />
      </select>
    );
  }
  if (kind === "lines" || kind === "code") {
    return <textarea {...typed} {...plain} rows={Math.min(value.split("\n").length + 1, 12)} />;
  }
  if (kind === "password" || kind === "time") {
    const type = kind === "time" ? "datetime-local" : "password";
    return <input {...typed} type={type} autocomplete={field.autocomplete ?? "new-password"} />;
  }
  return (
    <>
      <input
        {...typed}
        {...plain}
        type="text"
        inputMode={kind === "number" ? "decimal" : undefined}
        autocomplete={field.autocomplete ?? "off"}
        list={`${id}-list`}
      />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </>
  );
}

interface FieldsProps {
  fields: readonly Field[];
  values: Values;
  problem?: Problem;
  onChange: (change: (values: Values) => Values) => void;
}

export function Fields({ fields, values, problem, onChange }: FieldsProps) {
  const prefix = useId();
  return (
    <div class="fields">
      {fields.map((field) => {
        const id = `${prefix}-${field.key}`;
        const invalid = problem?.key === field.key;
        return (
          <div
            key={field.key}
            class={`field ${field.kind === "check" ? "check" : ""} ${field.wide ? "wide" : ""}`}
          >
            <label for={id}>{field.label}</label>
            <Input
              {...{ field, id, invalid }}
              value={values[field.key] ?? ""}
              onChange={(value) => onChange((old) => ({ ...old, [field.key]: value }))}
            />
            <small id={`${id}-note`} role={invalid ? "alert" : undefined}>
              {invalid ? sentence(problem.message) : field.hint}
            </small>
          </div>
        );
      })}
    </div>
  );
}

/** A form's handler. The button stays enabled while it is busy, so that it keeps the focus. */
export const submitUnless = (busy: boolean, submit: () => Promise<void>) => (event: Event) => {
  event.preventDefault();
  if (!busy) {
    void submit();
  }
};

export interface FormProps {
  fields?: readonly Field[];
  initial?: Values;
  submitLabel: string;
  dangerous?: boolean;
  /** If it fails, the form says why and keeps what was typed. */
  onSubmit: (values: Values) => Promise<unknown>;
  /** Beside the button. */
  children?: ComponentChildren;
}

export function Form({ fields = [], initial = {}, submitLabel, ...props }: FormProps) {
  const [values, setValues] = useState(initial);
  const [problem, setProblem] = useState<Problem>();
  const [busy, setBusy] = useState(false);

  const submit = async () => {
    setBusy(true);
    setProblem(undefined);
    try {
      await props.onSubmit(values);
    } catch (error) {
      setProblem(problemOf(fields, asApiError(error).message));
    }
    setBusy(false);
  };

  return (
    <form onSubmit={submitUnless(busy, submit)}>
      {fields.length > 0 && <Fields {...{ fields, values, problem }} onChange={setValues} />}
      {problem && !problem.key && <Notice tone="bad">{sentence(problem.message)}</Notice>}
      <footer>
        {props.children}
        <button class={props.dangerous ? "danger" : "primary"} aria-busy={busy}>
          {submitLabel}
        </button>
      </footer>
    </form>
  );
}
