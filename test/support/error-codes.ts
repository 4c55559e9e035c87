/** Error codes are not sent to clients, so tests take them from the recorder of a server in the same process. */
const codeByMessage = new Map();

/** Notes the code of every error that `recorder` records or throws. */
export function collectErrorCodes(recorder) {
  const { record } = recorder;
  recorder.record = (event) => {
    if (event.error) codeByMessage.set(event.error.message, event.error.code);
    try {
      record(event);
    } catch (error) {
      codeByMessage.set(error.message, error.code);
      throw error;
    }
  };
}

/** Returns the code of the error that a client received as `message`. */
export function getErrorCode(message) {
  return codeByMessage.get(message);
}
