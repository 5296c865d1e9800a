// The little that the page uses of Gradio.
interface GradioServer {
  call(message: object): Promise<string>;
}
