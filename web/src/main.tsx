import { render } from "preact";
import { refreshSession } from "./api/client";
import { App } from "./app/App";
import { startLanguage } from "./lib/i18n";
import { startTheme } from "./lib/preferences";
import { startRouter } from "./lib/router";
import "./styles/index.css";

const RETRY_MS = 2000;

function askWhoWeAre(): void {
  refreshSession().catch(() => setTimeout(askWhoWeAre, RETRY_MS));
}

startTheme();
startRouter();
askWhoWeAre();
/* English is built in, and stands in if another language cannot be fetched. */
void startLanguage().finally(() => render(<App />, document.body));
