/** xterm.js writes <style> elements and style attributes, which our Content-Security-Policy
 * refuses. This has it do the same through the CSS object model instead. */

function styleElement(sheets: CSSStyleSheet[]): HTMLElement {
  const sheet = new CSSStyleSheet();
  sheets.push(sheet);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return Object.defineProperty(document.createElement("template"), "textContent", {
    set: (rules: string) => sheet.replaceSync(rules),
  });
}

/* It makes a row's spans with the page's own document, and sets true colours on them this way. */
HTMLSpanElement.prototype.setAttribute = function (attribute, value) {
  if (attribute === "style") {
    this.style.cssText = value;
  } else {
    Element.prototype.setAttribute.call(this, attribute, value);
  }
};

export function documentWithoutInlineStyles() {
  const sheets: CSSStyleSheet[] = [];
  const createElement = (name: string) =>
    name === "style" ? styleElement(sheets) : document.createElement(name);
  const ownDocument = new Proxy(document, {
    get(real, key): unknown {
      const value: unknown = key === "createElement" ? createElement : Reflect.get(real, key);
      return typeof value === "function" ? value.bind(real) : value;
    },
  });
  const dropStyles = () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter(
      (each) => !sheets.includes(each),
    );
  };
  return { ownDocument, dropStyles };
}
