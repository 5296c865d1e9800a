// The little that the page uses of Plotly and of Gradio.
interface PlotElement extends HTMLElement {
  data?: object[];
  on?(name: "plotly_click", listener: (event: { points: { customdata?: string }[] }) => void): void;
  removeAllListeners?(name: string): void;
}

declare var Plotly: {
  react(element: HTMLElement, traces: object[], layout: object, config: object): Promise<void>;
  purge(element: HTMLElement): void;
};

interface GradioServer {
  call(message: object): Promise<string>;
}
