/** One modal dialog at a time. The browser keeps the focus in it, and gives it back afterwards. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { session } from "../api/client";
import { refreshEverything } from "../api/live";
import { t } from "../lib/i18n";
import { address } from "../lib/router";
import { Store, useStore } from "../lib/store";
import { Form, type FormProps } from "./Form";

interface Opened {
  id: number;
  title: string;
  content: ComponentChildren;
}

const opened = new Store<Opened | null>(null);
let lastId = 0;

export const closeDialog = () => opened.set(null);
address.subscribe(closeDialog);
session.subscribe((current) => current?.user ?? closeDialog());

export function openDialog(title: string, content: ComponentChildren): void {
  opened.set({ id: ++lastId, title, content });
}

export function DoneButton() {
  return (
    <footer>
      <button class="primary" onClick={closeDialog}>
        {t("Done")}
      </button>
    </footer>
  );
}

export function CancelButton() {
  return (
    <button type="button" onClick={closeDialog}>
      {t("Cancel")}
    </button>
  );
}

interface FormDialog extends Omit<FormProps, "children"> {
  title: string;
  text?: string;
}

/** With no fields it asks for confirmation. It closes on success, unless another has opened. */
export function openForm({ title, text, onSubmit, ...form }: FormDialog): void {
  const id = lastId + 1;
  const submit: FormProps["onSubmit"] = async (values) => {
    await onSubmit(values);
    if (opened.value?.id === id) {
      closeDialog();
    }
    refreshEverything();
  };
  openDialog(
    title,
    <>
      {text && <p>{text}</p>}
      <Form {...form} onSubmit={submit}>
        <CancelButton />
      </Form>
    </>,
  );
}

function Modal({ id, title, content }: Opened) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  const onClose = () => opened.value?.id === id && closeDialog();
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <h2 id="dialog-title">{title}</h2>
      {content}
    </dialog>
  );
}

export function Dialogs() {
  const current = useStore(opened);
  return current && <Modal key={current.id} {...current} />;
}
