import js from "@eslint/js";
import globals from "globals";

// The lint script runs from the project's root, so that it reaches the console's scripts.
export default [js.configs.recommended, { files: ["internal/**"], languageOptions: { globals: globals.browser } }];
