import javascript from "@eslint/js";
import { defineConfig } from "eslint/config";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

const MARKUP = "Users' text has to stay text: build elements instead.";

export default defineConfig(
  { ignores: ["test-results/"] },
  javascript.configs.recommended,
  typescript.configs.recommended,
  /* The compiler finds undefined names in the source, and Node.js in the scripts. */
  { rules: { "no-undef": "off", curly: "error", eqeqeq: ["error", "smart"] } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked, hooks.configs["recommended-latest"]],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "react-hooks/exhaustive-deps": "error",
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name=dangerouslySetInnerHTML]", message: MARKUP },
        { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/]", message: MARKUP },
      ],
    },
  },
);
