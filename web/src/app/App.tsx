import { Fragment } from "preact";
import { session } from "../api/client";
import { locale, t } from "../lib/i18n";
import { address } from "../lib/router";
import { useStore } from "../lib/store";
import { Setup } from "../pages/session/Setup";
import { SignIn } from "../pages/session/SignIn";
import { Dialogs } from "../ui/Dialog";
import { Toasts } from "../ui/Toasts";
import { Shell } from "./Shell";

/** Signing in happens at whatever address was asked for, which then shows. */
function Screen() {
  const current = useStore(session);
  const { pathname } = useStore(address);
  if (!current) {
    return <div class="loading" role="status" aria-label={t("Loading")} />;
  }
  if (!current.user || pathname === "/signin") {
    return <SignIn session={current} />;
  }
  return pathname === "/setup" && current.role === "administrator" ? (
    <Setup />
  ) : (
    <Shell key={current.user} />
  );
}

export function App() {
  return (
    <Fragment key={useStore(locale).language}>
      <Screen />
      <Dialogs />
      <Toasts />
    </Fragment>
  );
}
