import { languageChoice, t } from "../lib/i18n";
import { themeChoice } from "../lib/preferences";
import { useStore } from "../lib/store";
import { Select } from "../ui/Controls";

export function Logo() {
  return (
    <span class="logo">
      <img src="/favicon.svg" alt="" width={24} height={24} />
      Berth
    </span>
  );
}

export function Appearance() {
  return (
    <div class="appearance">
      <Select
        label={t("Theme")}
        value={useStore(themeChoice)}
        options={[
          ["system", t("Auto")],
          ["light", t("Light")],
          ["dark", t("Dark")],
        ]}
        onChange={(choice) => themeChoice.set(choice)}
      />
      <Select
        label={t("Language")}
        value={useStore(languageChoice)}
        options={[
          ["en", "English"],
          ["zh-CN", "简体中文"],
        ]}
        onChange={(choice) => languageChoice.set(choice)}
      />
    </div>
  );
}
