import type { ComponentChildren } from "preact";
import { Appearance, Logo } from "../../app/Appearance";
import { useTitle } from "../../ui/Page";

/** The frame of the pages that come before the console itself. */
export function Lobby({ title, children }: { title: string; children: ComponentChildren }) {
  useTitle(title);
  return (
    <main class="lobby">
      <Logo />
      <div class="panel">
        <h1>{title}</h1>
        {children}
      </div>
      <Appearance />
    </main>
  );
}
